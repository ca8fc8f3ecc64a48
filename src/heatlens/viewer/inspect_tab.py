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
from heatlens.inspection.reopening import saved_review, saved_setup
from heatlens.inspection.review import Addition, Change
from heatlens.io.labels import SOUND
from heatlens.output import require_replaceable
from heatlens.report.inspection.text import VERDICTS
from heatlens.viewer import controls
from heatlens.viewer.controls import Choice, Text, column, row
from heatlens.viewer.draft import Draft
from heatlens.viewer.outlines import draw_outlines
from heatlens.viewer.saving import unused
from heatlens.viewer.session import Session, Work
from heatlens.viewer.settings import same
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
        self._draft: Draft | None = None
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
        first = row(start, button("Resume…", self.resume, "Go on with the review in a report of this recording"))
        first.setStretch(0, 1)
        last = row(self.add, self.export, self.show_report)
        self.setLayout(column(first, self.verdict, self.reasons, self.notes, self.table, self.editor, last))

        self.table.itemSelectionChanged.connect(session.guarded(self._on_row))
        self.class_name.activated.connect(session.guarded(self._on_class))
        self.class_name.line.editingFinished.connect(session.guarded(self._on_class))
        self.note.editingFinished.connect(session.guarded(self._on_note))
        session.opened.connect(self._start_over)
        session.inspected.connect(self._start_over)
        session.work.append(Work("review", self._is_unsaved, self.export_report))
        self._start_over()

    @property
    def result(self) -> Inspection | None:
        """The result on show."""
        return self._draft.result if self._draft else None

    def inspect(self) -> None:
        """Inspect the recording with the set-up as it stands."""
        self.session.require_recording()
        if self.session.may_lose("review"):
            self._inspect()

    def resume(self) -> None:
        """Inspect the recording as it was for a saved report, and take up the review in that."""
        session = self.session
        session.require_recording()
        if (folder := controls.folder_to_open(self, "Choose the report's folder", session.beside())) is None:
            return
        saved = saved_setup(folder)
        if session.may_lose("review"):
            self.setup.take_up(saved)
            session.read_again(self.setup.reading(), lambda: self._inspect(folder))

    def toggle_dismissed(self) -> None:
        """Dismiss the chosen indication or bring it back. One that was added is removed."""
        if self._draft and (one := self.table.chosen):
            self._show(self._draft.toggled(one.id))

    def draw_addition(self) -> None:
        """Have the user draw round an indication."""

        def drawn(layer: Any) -> None:
            self._show(self._draft and self._draft.adding(Addition(self.session.stage.mask_of(layer))))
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
            self._mark_exported(result, folder)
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

    def _inspect(self, report: Path | None = None) -> None:
        session, source, keywords = self.session, self.session.source, self.setup.keywords()
        if session.look is None and not session.tasks.busy:
            session.prepare()
        session.stage.drop_tool()
        before, values = self.result, self.setup.values()

        def work() -> Draft:
            found = source.inspect(**keywords)
            changes, additions = saved_review(report, found) if report else ([], [])
            return Draft(found, {change.id: change for change in changes}, tuple(additions))

        def then(draft: Draft) -> None:
            if self.result is before or session.may_lose("review"):
                session.accept(draft.found, values)
                if report:
                    self._show(draft)
                    self._mark_exported(draft.result, report)

        session.tasks.start("Inspecting", work, then)

    def _mark_exported(self, result: Inspection, folder: Path) -> None:
        self._exported, self._report = result, folder
        self.show_report.setEnabled(True)

    def _is_unsaved(self) -> bool:
        self._on_note()
        return bool(self.result and self.result.review) and self.result is not self._exported

    def _start_over(self) -> None:
        self._report = None
        self.table.clearSelection()
        self.show_report.setEnabled(False)
        self._show(Draft(self.session.found) if self.session.found else None)

    def _edited(self) -> Change | Addition | None:
        """Return what the user has said so far of the chosen indication."""
        return self._draft.said_of(one.id) if self._draft and (one := self.table.chosen) else None

    def _edit(self, **fields: Any) -> None:
        if self._draft and (one := self.table.chosen):
            self._show(self._draft.edited(one.id, **fields))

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

    def _show(self, draft: Draft | None) -> None:
        """Make this the review, unless it is refused, and show its result."""
        result = draft.result if draft else None
        self._draft = draft
        self.export.setEnabled(result is not None)
        self.add.setEnabled(bool(draft and draft.found.analysis))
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
