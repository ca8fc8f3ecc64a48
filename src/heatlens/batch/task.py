"""What a worker does: inspect one recording into a draft folder, which the batch then moves into place."""

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from heatlens.batch.orders import Order
from heatlens.errors import InputError, cause_of, one_line
from heatlens.output import atomic_folder
from heatlens.procedure import as_procedure
from heatlens.procedure.limits import ON_THE_SURFACE
from heatlens.procedure.procedure import READING_KEYS
from heatlens.report.batch.parts import THUMBNAIL, Flaw, Part

if TYPE_CHECKING:
    from heatlens.inspection import Inspection

RECORD = "part.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Ticket:
    """An order as it was handed out: with the `stamp` of its recording and its `terms` at that moment."""

    order: Order
    name: str
    stamp: str | None
    terms: str


def inspect_part(ticket: Ticket, drafts: Path, threads: int) -> Path | str:
    """Return the draft of a part's result, or the reason why there is none."""
    try:
        if not drafts.is_dir():
            raise InputError(f"the worker cannot see {drafts.parent}; it needs the same storage under the same paths")
        _load(threads)
        from heatlens.inspection import inspect

        return _save(inspect(ticket.order.path, **ticket.order.options), ticket, drafts / uuid4().hex)
    except Exception as error:  # whatever one recording does, the others go on
        return in_words(error)


def warm_up(threads: int) -> None:
    """Inspect a made-up recording, so that the first real one waits for no imports."""
    _load(threads)
    import numpy as np

    from heatlens.inspection import inspect

    rise = np.r_[np.zeros(8), 5 / np.sqrt(np.arange(60) + 0.5)]
    frames = 20 + rise[:, None, None] + np.random.default_rng(0).normal(0, 0.02, (len(rise), 32, 32))
    with tempfile.TemporaryDirectory(prefix="heatlens-") as folder, suppress(InputError):
        _save(inspect(frames, fps=10), Ticket(Order(Path(), ""), "", None, ""), Path(folder) / "result")


def cannot_open(order: Order) -> str | None:
    """Return why a recording does not open, if it does not. This needs no worker, and none of the analysis."""
    from heatlens import io

    options = dict(as_procedure(order.options.get("procedure")).setup) | dict(order.options)
    try:
        io.open(order.path, **{key: options[key] for key in READING_KEYS if key in options})
    except Exception as error:
        return in_words(error)
    return None


def in_words(error: Exception) -> str:
    """Return one line that says what went wrong."""
    if isinstance(error, InputError | OSError):
        return one_line(error)
    return f"the inspection broke down ({type(error).__name__}: {cause_of(error)})"


def _load(threads: int) -> None:
    import heatlens.inspection  # noqa: F401 - the libraries must be loaded before their threads can be limited
    from heatlens.recording.tiles import limit_threads

    limit_threads(threads)


def _save(result: "Inspection", ticket: Ticket, folder: Path) -> Path:
    from heatlens.report.batch.thumbnail import thumbnail

    record = {"format_version": FORMAT_VERSION, "source": ticket.order.source, "stamp": ticket.stamp}
    record |= {"terms": ticket.terms, "part": asdict(_summary(result, ticket))}
    with atomic_folder(folder) as draft:
        result.save(draft)
        (draft / THUMBNAIL).write_bytes(thumbnail(result))
        (draft / RECORD).write_text(json.dumps(record), encoding="utf-8")
    return folder


def _summary(result: "Inspection", ticket: Ticket) -> Part:
    pixel_mm, datum = result.settings["pixel_mm"], as_procedure(result.procedure).axes
    scale, (rows, columns) = pixel_mm or 1, result.classes.shape
    x, y = zip(*(datum.to_part(x, y, scale) for x in (-0.5, columns - 0.5) for y in (-0.5, rows - 0.5)), strict=True)
    flaws = tuple(
        Flaw(
            *(round(float(value), 3) for value in (*datum.to_part(one.x_px, one.y_px, scale), one.diameter_px * scale))
        )
        for one in result.indications
        if one.class_name != ON_THE_SURFACE
    )
    return Part(
        ticket.name,
        ticket.order.label,
        result.verdict,
        result.reasons,
        flaws,
        marks=len(result.indications) - len(flaws),
        unit="mm" if pixel_mm else "px",
        view=(min(x), min(y), max(x), max(y)),
        y_up=datum.y_axis == "up",
        identity=dict(result.identity),
        procedure_sha256=result.procedure.sha256 if result.procedure else None,
        model_sha256=result.settings.get("model_sha256"),
        inspected=datetime.now().astimezone().isoformat(timespec="seconds"),
    )
