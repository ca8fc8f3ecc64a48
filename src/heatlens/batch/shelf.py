"""The folder of a batch's results.

A result and the record of what it was made from arrive together, by one rename. So whenever a run is killed, each
part is either there and whole, or not there.
"""

import hashlib
import json
import re
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any
from uuid import uuid4

from heatlens.batch.orders import Order
from heatlens.batch.task import FORMAT_VERSION, RECORD, Ticket
from heatlens.errors import InputError, require_version
from heatlens.output import MANIFEST, atomic_file, read_json, require_replaceable, sha256
from heatlens.report.batch.index import index_html
from heatlens.report.batch.parts import Batch, Flaw, Part
from heatlens.report.batch.table import summary_csv
from heatlens.stamps import stamp

LEDGER = ".heatlens-batch.json"
_LOCK = ".heatlens-batch.lock"
_SUMMARIES = {"summary.csv": summary_csv, "index.html": index_html}
LONGEST_NAME = 100  # leaves room for a suffix, and for the files inside, in what Windows allows


class Shelf:
    """Names, finds, stores and sums up results. Its ledger keeps each recording's name from run to run.

    Attributes
    ----------
    folder, drafts
        The results, and the hidden folder where workers write.
    names
        The name of the result for each `Order.source`.
    refused
        The sources that were last found to be bad input.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.drafts = folder, folder / ".unfinished"
        ledger = read_json(folder / LEDGER, FORMAT_VERSION) if (folder / LEDGER).exists() else {}
        self.names: dict[str, str] = {
            source: name for source, name in ledger.get("names", {}).items() if name == _plain(name)
        }
        self.refused: set[str] = set(ledger.get("refused", ()))
        self._written: list[str] = ledger.get("written", [])

    def name(self, orders: Sequence[Order]) -> None:
        """Give each order that lacks one a name: its file's stem, with a suffix only on a clash."""
        if not (new := [order for order in orders if order.source not in self.names]):
            return
        self._follow_moves(new)
        new.sort(key=lambda order: len(order.path.parts))
        others = (entry.name for entry in self.folder.iterdir())
        taken = {_same_on_disk(name) for name in (*self.names.values(), *_SUMMARIES, *others)}
        for plain_only in (True, False):
            for order in (order for order in new if order.source not in self.names):
                choices = _names_for(order.path)
                name = next(choices if plain_only else (each for each in choices if _same_on_disk(each) not in taken))
                if _same_on_disk(name) not in taken:
                    self.names[order.source] = name
                    taken.add(_same_on_disk(name))
        self.save_ledger()

    def ticket(self, order: Order) -> Ticket:
        """Return a named order, with the present state of all that it depends on."""
        return Ticket(order, self.names[order.source], stamp(order.path), order.terms())

    def finished(self, ticket: Ticket) -> Part | None:
        """Return the part, if its result is whole and was made from the same recording on the same terms."""
        record, folder = self._record(ticket.name), self.folder / ticket.name
        if not ticket.stamp or (record.get("stamp"), record.get("terms")) != (ticket.stamp, ticket.terms):
            return None
        try:
            if not all((folder / name).stat().st_size for name in read_json(folder / MANIFEST, 1)["sha256"]):
                return None
            part = Part(**record["part"])
            flaws = tuple(Flaw(**flaw) for flaw in record["part"]["flaws"])
        except (OSError, InputError, KeyError, TypeError):
            return None
        stored = replace(part, reasons=tuple(part.reasons), flaws=flaws, view=tuple(part.view))
        return replace(stored, name=ticket.name, recording=ticket.order.label)

    def store(self, ticket: Ticket, draft: Path) -> None:
        """Move a worker's draft into place, unless somebody has edited the result that is there."""
        self._remove(ticket.name)
        (self.drafts / draft.name).rename(self.folder / ticket.name)

    def withdraw(self, ticket: Ticket) -> None:
        """Remove the result of a recording that has since been replaced by one that fails."""
        if ticket.stamp and self._record(ticket.name).get("stamp") not in (None, ticket.stamp):
            self._remove(ticket.name)

    def sum_up(self, batch: Batch) -> None:
        """Write the table and the page. One that somebody has edited is kept under another name."""
        contents = {self.folder / name: make(batch) for name, make in _SUMMARIES.items()}
        present = {file: sha256(file) for file in contents if file.exists()}
        for file in [file for file, digest in present.items() if digest not in self._written]:
            spare = (file.with_stem(f"{file.stem}-edited-{number}") for number in count(1))
            file.rename(next(path for path in spare if not path.exists()))
            del present[file]
        self._written = [*present.values(), *(hashlib.sha256(content).hexdigest() for content in contents.values())]
        self.save_ledger()
        for file, content in reversed(contents.items()):  # the table last: it may be open in a spreadsheet
            self._write(file, content)

    def save_ledger(self) -> None:
        ledger = {"names": self.names, "refused": sorted(self.refused), "written": self._written}
        self._write(self.folder / LEDGER, json.dumps({"format_version": FORMAT_VERSION} | ledger).encode())

    def _write(self, file: Path, content: bytes) -> None:
        with atomic_file(self.drafts / file.name) as draft:
            draft.write_bytes(content)
        (self.drafts / file.name).replace(file)

    def _remove(self, name: str) -> None:
        if (folder := self.folder / name).exists():
            try:
                require_replaceable(folder)
            except InputError as error:
                raise InputError(f"its earlier result, {name}, was edited; move that away to have it redone") from error
            shutil.rmtree(folder.rename(self.drafts / uuid4().hex), ignore_errors=True)

    def _record(self, name: str) -> dict[str, Any]:
        try:
            record = json.loads((self.folder / name / RECORD).read_bytes())
        except (OSError, ValueError):
            return {}
        record = record if isinstance(record, dict) else {}
        require_version(f"{name}/{RECORD}", record.get("format_version", 0), FORMAT_VERSION)
        return record

    def _follow_moves(self, new: Sequence[Order]) -> None:
        """Hand on the name of a recording that is gone to the same recording in another place."""
        files = {order.path.name for order in new}
        gone = [source for source in self.names if Path(source).name in files and not Path(source).exists()]
        stamps = {self._record(self.names[source]).get("stamp"): source for source in gone}
        for order in new if stamps else ():
            if (mark := stamp(order.path)) and (source := stamps.pop(mark, None)):
                self.names[order.source] = self.names.pop(source)


@contextmanager
def open_shelf(path: Path) -> Iterator[Shelf]:
    """Yield the shelf in a folder that is new, empty or an earlier batch's, and keep other batches out of it."""
    from filelock import FileLock, Timeout

    folder = path.resolve()
    if folder.is_file():
        raise InputError(f"{path} is a file; give a folder to write into")
    if not (folder / LEDGER).exists() and any(not entry.name.startswith(".") for entry in folder.glob("*")):
        raise InputError(f"{path} holds other things than a batch's results; choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another batch is writing to {path}; wait for it, or choose another folder") from None
    with lock:
        shelf = Shelf(folder)
        shutil.rmtree(shelf.drafts, ignore_errors=True)
        shelf.drafts.mkdir(exist_ok=True)
        try:
            yield shelf
        finally:
            shutil.rmtree(shelf.drafts, ignore_errors=True)


def stored_results(folder: Path) -> dict[Path, Path]:
    """Return the recording that each result folder of a batch was made from."""
    if not (folder / LEDGER).exists():
        raise InputError(f"{folder} is not the folder of a batch's results")
    names = Shelf(folder).names
    return {folder / name: Path(re.sub(r"\|\d+$", "", source)) for source, name in names.items()}


def _names_for(path: Path) -> Iterator[str]:
    stem = _plain(path.name if path.is_dir() else path.stem)[:LONGEST_NAME].rstrip(". ")
    suffixes = chain([path.parent.name[:LONGEST_NAME]] if path.parent.name else [], count(2))
    return chain([stem], (_plain(f"{stem}-{suffix}") for suffix in suffixes))


def _plain(name: str) -> str:
    """Return a name that every system takes for a folder, and that is not hidden."""
    return re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", name).strip(". ") or "recording"


def _same_on_disk(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
