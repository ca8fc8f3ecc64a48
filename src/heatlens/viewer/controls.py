"""Small widgets and dialogs that the tabs share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from heatlens.errors import InputError, require_positive
from heatlens.io.labels import PALETTE

Answer = Literal["save", "discard", "cancel"]
TONES = {"good": "#2fb597", "bad": "#f0655a", "warn": "#e0a020"}


class NumberEdit(QLineEdit):
    """A positive number that may be left empty. It is called `title` in errors."""

    def __init__(self, title: str, empty: str = "not known") -> None:
        super().__init__()
        self.title = title
        self.setPlaceholderText(empty)

    def value(self) -> float | None:
        """Return the number, or refuse the text."""
        return typed_number(self.text(), self.title) if self.text().strip() else None

    def set_value(self, value: float | None) -> None:
        """Show a number with all its digits."""
        self.setText("" if value is None else repr(float(value)).removesuffix(".0"))


class Choice(QComboBox):
    """A list to choose from, or a `line` to type anything else into."""

    def __init__(self, empty: str = "") -> None:
        super().__init__()
        self.line = QLineEdit()
        self.line.setPlaceholderText(empty)
        self.setLineEdit(self.line)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)


class Text(QLabel):
    """Wrapped text that is never taken for markup, and never makes the panel wider."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)

    def say(self, text: str, tone: str = "", style: str = "") -> None:
        """Show text in the colour of one of `TONES`, or hide if there is none."""
        self.setText(text)
        style = f"color: {TONES[tone]}; {style}" if tone else style
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setVisible(bool(text))


def typed_number(text: str, title: str) -> float:
    """Return a number above zero, typed with a decimal point or a decimal comma."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{title} could be {text.replace(',', '')} or {text.replace(',', '.')}; type one of those")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{title} must be a number, not {text!r}") from None
    require_positive(**{title: value})
    return value


def row(*parts: QWidget | QLayout) -> QBoxLayout:
    """Lay widgets side by side."""
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout) -> QBoxLayout:
    """Lay widgets one under another."""
    return _filled(QVBoxLayout(), parts)


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout, ...]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(5)
    for part in parts:
        add: Callable = layout.addLayout if isinstance(part, QLayout) else layout.addWidget
        add(part)
    return layout


def swatch(code: int) -> QIcon:
    """Return a square in the colour of a class."""
    square = QPixmap(12, 12)
    square.fill(QColor("grey"))  # a rim, which shows the near black of sound material on a dark theme
    with QPainter(square) as painter:
        painter.fillRect(1, 1, 10, 10, QColor(*PALETTE[code].tolist()))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


def colour_of(code: int) -> tuple[float, ...]:
    """Return the colour of a class as in ``classes.png``."""
    return tuple((PALETTE[code] / 255).tolist())


def file_to_open(parent: QWidget, title: str, start: Path, pattern: str = "") -> Path | None:
    """Ask for a file that exists."""
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start), f"{pattern};;All files (*)".lstrip(";"))
    return Path(name) if name else None


def folder_to_open(parent: QWidget, title: str, start: Path) -> Path | None:
    """Ask for a folder that exists."""
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def path_to_save(parent: QWidget, title: str, suggested: Path, suffix: str) -> Path | None:
    """Ask for a name to save under. The dialog asks before it replaces a file."""
    dialog = QFileDialog(parent, title, str(suggested), suffix and f"*{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def text_to_use(parent: QWidget, question: str) -> str:
    """Ask for a line of text, which is empty if the user cancels."""
    text, agreed = QInputDialog.getText(parent, "Heatlens", question)
    return text.strip() if agreed else ""


def save_first(parent: QWidget, what: str) -> Answer:
    """Ask what to do with unsaved work."""
    button = QMessageBox.StandardButton
    choices: dict[QMessageBox.StandardButton, Answer] = {button.Save: "save", button.Discard: "discard"}
    question = f"Save your {what} first? What is not saved will be lost."
    box = QMessageBox(
        QMessageBox.Icon.Question, "Heatlens", question, button.Save | button.Discard | button.Cancel, parent
    )
    box.setDefaultButton(button.Save)
    return choices.get(button(box.exec()), "cancel")
