"""Bytes that a person's program saved, as text."""

from charset_normalizer import from_bytes


def decode(data: bytes) -> str:
    """Return `data` as text, whatever its encoding, without a byte-order mark; empty if it is not text."""
    return str(from_bytes(data).best() or "")
