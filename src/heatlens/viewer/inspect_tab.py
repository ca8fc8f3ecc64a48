"""Inspect, review the indications, and write the report."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from qtpy.QtCore import QSignalBlocker, QUrl
from qtpy.QtGui import QDesktopServices, QShowEvent
from qtpy.QtWidgets import QLineEdit, QWidget

from heatlens.errors import InputError
from heatlens.inspection import Inspection
from heatlens.inspection.review import Addition, Change, review
from heatlens.io.labels import CLASS_NAMES, SOUND, SUBSURFACE
from heatlens.output import require_replaceable
from heatlens.report.inspection.text import VERDICTS
from heatlens.viewer import controls
from heatlens.viewer.controls import Choice, Text, column, row
from heatlens.viewer.outlines import draw_outlines
from heatlens.viewer.session import Session, Work
from heatlens.viewer.settings import same, unused
from heatlens.viewer.setup_tab import NAMES, SetupTab
from heatlens.viewer.sketch import sketch
from heatlens.viewer.table import Table

VIEW_LENGTHS = 5  # how many times its length fits in the view of an indication
LEAST_VIEW_PX = 64
MOST_REASONS = 3  # the report has them all


class InspectTab(QWidget):
    """`result` is the session's automatic result with the user's changes and additions."""

    def __init__(self, session: Session, setup: SetupTab) -> None:
        super().__init__()
        self.session, self.setup = session, setup
        self.result: Inspection | None = None
        self._changes: dict[int, Change] = {}
        self._additions: list[Addition] = []
        self._exported: Inspection | None = None
        self._report: Path | None = None

        button = session.button
        self.verdict, self.reasons, self.notes, self.table = Text(), Text(), Text(), Table()
        self.dismiss = button("Dismiss", self.toggle_dismissed)
        self.class_name, self.note = Choice(), QLineEdit()
        self.class_name.setMinimumWidth(135)
        self.class_name.setToolTip("Choose a class, or type a new one")
        self.note.setPlaceholderText("A note for the report")
        self.editor = QWidget()
        self.editor.setLayout(row(self.dismiss, self.class_name, self.note))
        self.add = button("Add indication", self.draw_addition, "Draw round a flaw that was not found")
        self.export = button("Export report…", self.export_report)
        self.show_report = button("Open report", self.open_report)
        start = button("Inspect", self.inspect)
        start.setStyleSheet("font-weight: bold; padding: 6px")
        last = row(self.add, self.export, self.show_report)
        self.setLayout(column(start, self.verdict, self.reasons, self.notes, self.table, self.editor, last))

        self.table.itemSelectionChanged.connect(session.guarded(self._on_row))
        self.class_name.activated.connect(session.guarded(self._on_class))
        self.class_name.line.editingFinished.connect(session.guarded(self._on_class))
        self.note.editingFinished.connect(session.guarded(self._on_note))
        session.opened.connect(self._start_over)
        session.inspected.connect(self._start_over)
        session.work.append(Work("review", self._is_unsaved, self.export_report))
        self._start_over()

    def inspect(self) -> None:
        """Inspect the recording with the set-up as it stands."""
        session, source, keywords = self.session, self.session.source, self.setup.keywords()
        if not session.may_lose("review"):
            return
        if session.look is None and not session.tasks.busy:
            session.prepare()
        session.stage.drop_tool()
        before, values = self.result, self.setup.values()

        def then(found: Inspection) -> None:
            if self.result is before or session.may_lose("review"):
                session.accept(found, values)

        session.tasks.start("Inspecting", lambda: source.inspect(**keywords), then)

    def toggle_dismissed(self) -> None:
        """Dismiss the chosen indication or bring it back. One that was added is removed."""
        if (index := self._addition_index()) is not None:
            self._review(self._changes, [one for at, one in enumerate(self._additions) if at != index])
        elif one := self.table.chosen:
            self._edit(dismissed=not self._changes.get(one.id, Change(one.id)).dismissed)

    def draw_addition(self) -> None:
        """Have the user draw round an indication."""

        def drawn(layer: Any) -> None:
            addition = Addition(self.session.stage.mask_of(layer), CLASS_NAMES[SUBSURFACE])
            self._review(self._changes, [*self._additions, addition])
            with QSignalBlocker(self.table):
                self.table.selectRow(self.table.rowCount() - 1)
            self._fill_editor()

        sketch(self.session, "add_polygon_lasso", "Hold the button down and draw round the flaw.", drawn)

    def export_report(self) -> None:
        """Write the report and its files, as ``heatlens inspect`` does."""
        self._on_note()
        result = self.result
        if result is None:
            raise InputError("inspect first")
        folder = controls.path_to_save(
            self, "Name a new folder for the report", unused(self.session.beside("-report")), ""
        )
        if folder is None:
            return
        require_replaceable(folder)
        names = {key: text for key in NAMES if (text := self.setup.names[key].text().strip())}
        named = replace(result, identity=dict(result.identity) | names)

        def then(_: None) -> None:
            self._exported, self._report = result, folder
            self.show_report.setEnabled(True)
            self.session.say(f"Wrote the report into {folder}.", "good")

        self.session.tasks.start("Writing the report", lambda: named.save(folder), then, saves=True)

    def open_report(self) -> None:
        """Show the last exported report in the browser."""
        if self._report:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._report / "report.html")))

    def showEvent(self, event: QShowEvent) -> None:
        """Say so if the result on show is of another set-up."""
        with suppress(InputError):
            if self.result and not same(_unnamed(self.setup.values()), _unnamed(self.session.found_with)):
                self.session.say("The set-up has changed since this result. Inspect again to use it.", "warn")

    def _is_unsaved(self) -> bool:
        self._on_note()
        return bool(self.result and self.result.review) and self.result is not self._exported

    def _start_over(self) -> None:
        self._report = None
        self.table.clearSelection()
        self.show_report.setEnabled(False)
        self._review({}, [])

    def _addition_index(self) -> int | None:
        one, found = self.table.chosen, self.session.found
        last = max((each.id for each in found.indications), default=0) if found else 0
        return one.id - last - 1 if one and one.id > last else None

    def _edited(self) -> Change | Addition | None:
        """Return what the user has said so far of the chosen indication."""
        if (index := self._addition_index()) is not None:
            return self._additions[index]
        return self._changes.get(one.id, Change(one.id)) if (one := self.table.chosen) else None

    def _edit(self, **fields: Any) -> None:
        old = self._edited()
        if isinstance(old, Change):
            self._review(self._changes | {old.id: replace(old, **fields)}, self._additions)
        elif old:
            self._review(self._changes, [replace(old, **fields) if one is old else one for one in self._additions])

    def _on_class(self) -> None:
        if (one := self.table.chosen) and (name := self.class_name.currentText().strip()) not in ("", one.class_name):
            self._edit(class_name=name)

    def _on_note(self) -> None:
        if (old := self._edited()) and self.note.text() != old.note:
            self._edit(note=self.note.text())

    def _on_row(self) -> None:
        self._fill_editor()
        if one := self.table.chosen:
            span = min(max(VIEW_LENGTHS * one.length_px, LEAST_VIEW_PX), max(self.session.stage.shape))
            self.session.stage.look_at(one.y_px, one.x_px, span)
            self.session.pointed.emit(round(one.y_px), round(one.x_px))

    def _review(self, changes: dict[int, Change], additions: list[Addition]) -> None:
        """Make these the review, unless it is refused, and show the result."""
        found = self.session.found
        result = review(found, changes.values(), additions) if found and (changes or additions) else found
        self.result, self._changes, self._additions = result, changes, additions
        self.export.setEnabled(result is not None)
        self.add.setEnabled(bool(found and found.analysis))
        self.table.show_result(result)
        self._fill_editor()
        self._show_verdict()
        if result:
            draw_outlines(self.session.stage, result)

    def _show_verdict(self) -> None:
        if (result := self.result) is None:
            self.verdict.say("")
            self.notes.say("")
            self.reasons.say("Flaws are found with no set-up. Sizes need the pixel size, and depths the material.")
            return
        heading, tone, _ = VERDICTS[result.verdict]
        if result.review and result.review.automatic_verdict != result.verdict:
            heading += f" (before review: {VERDICTS[result.review.automatic_verdict][0].lower()})"
        more = len(result.reasons) - MOST_REASONS
        self.verdict.say(heading, tone, "font-weight: bold")
        self.reasons.say(
            " ".join(result.reasons[:MOST_REASONS]) + (f" The report has {more} more." if more > 0 else "")
        )
        self.notes.say(" ".join(result.warnings), "warn")

    def _fill_editor(self) -> None:
        one, edited = self.table.chosen, self._edited()
        dismissed = isinstance(edited, Change) and edited.dismissed
        self.editor.setEnabled(one is not None)
        self.dismiss.setText("Remove" if isinstance(edited, Addition) else "Restore" if dismissed else "Dismiss")
        self.note.setText(edited.note if edited else "")
        with QSignalBlocker(self.class_name), QSignalBlocker(self.class_name.line):
            self.class_name.clear()
            if one and self.result:
                self.class_name.addItems([name for code, name in self.result.class_names.items() if code != SOUND])
                self.class_name.setCurrentIndex(self.class_name.findText(one.class_name))
            self.class_name.setEnabled(not dismissed)


def _unnamed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the set-up less the names, which are taken when the report is written."""
    return {key: value for key, value in values.items() if key not in NAMES}
