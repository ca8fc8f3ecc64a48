"""The recording, and what the user knows about the part: typed, drawn, or loaded from a procedure."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image
from qtpy.QtWidgets import QFormLayout, QLineEdit, QWidget

from heatlens.errors import InputError
from heatlens.inspection.roi import region_of_interest
from heatlens.physics.materials import MATERIALS
from heatlens.procedure import Procedure, load_procedure
from heatlens.procedure.procedure import READING_KEYS
from heatlens.report.page import number
from heatlens.text import counted
from heatlens.viewer import controls, saving, settings
from heatlens.viewer.controls import Choice, NumberEdit, Text, column, row
from heatlens.viewer.session import Session
from heatlens.viewer.sketch import sketch
from heatlens.viewer.source import Source

SHORTEST_LINE_PX = 10  # on a shorter line, half a pixel at each end is over 10 % in every size
NAMES = {"part": "Part", "serial": "Serial number", "operator": "Operator"}


class SetupTab(QWidget):
    """A form of the keywords of `heatlens.inspect`. Those that it has no field for are kept as they were given."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.procedure: Procedure | None = None
        self._others: dict[str, Any] = {}
        self._last: Source | None = None
        self.about, self.more = Text("Open a recording, or drop one on the window."), Text()
        self.region, self.model = QLineEdit(readOnly=True), QLineEdit(readOnly=True)
        self.region.setPlaceholderText("whole frame")
        self.model.setPlaceholderText("none")
        self.material = Choice("not known")
        self.material.addItems(["", *MATERIALS])
        self.numbers = {
            "fps": NumberEdit("the frame rate"),
            "pixel_mm": NumberEdit("the pixel size"),
            "thickness_mm": NumberEdit("the thickness"),
            "diffusivity": NumberEdit("the diffusivity", "found, or the material's"),
            "max_diameter_mm": NumberEdit("the diameter limit", "no limit"),
        }
        self.names = {key: QLineEdit() for key in NAMES}
        self._lay_out()
        self.show_values({})
        self.numbers["fps"].editingFinished.connect(session.guarded(self._on_rate))
        session.opened.connect(self._on_opened)

    def _lay_out(self) -> None:
        button, numbers, form = self.session.button, self.numbers, QFormLayout()
        form.addRow("Frame rate (Hz)", numbers["fps"])
        form.addRow("Pixel size (mm)", row(numbers["pixel_mm"], button("Measure", self.measure, "Draw a known length")))
        form.addRow("Material", self.material)
        form.addRow("Thickness (mm)", numbers["thickness_mm"])
        form.addRow("Diffusivity (mm²/s)", numbers["diffusivity"])
        form.addRow("Diameter limit (mm)", numbers["max_diameter_mm"])
        form.addRow("Region", row(self.region, button("Draw", self.draw_region), button("Clear", self.clear_region)))
        form.addRow(
            "Model", row(self.model, button("Load…", self.load_model), button("Clear", lambda: self.set_model(None)))
        )
        for key, title in NAMES.items():
            form.addRow(title, self.names[key])
        form.addRow(
            "Procedure",
            row(
                button("Load…", self.load_procedure), button("Save…", self.save_procedure), button("Reset", self.reset)
            ),
        )
        form.setVerticalSpacing(4)
        opening = row(
            button("Open file…", lambda: self._open(controls.file_to_open)),
            button("Open folder…", lambda: self._open(controls.folder_to_open), "A folder of frames"),
            button("Demo plate", lambda: self.session.show(Source.demo)),
        )
        layout = column(opening, self.about, form, self.more)
        layout.addStretch()
        self.setLayout(layout)

    def open(self, path: Path) -> None:
        """Open another recording."""
        self.session.open(path, self._next_reading())

    def values(self) -> dict[str, Any]:
        """Return what is set, by keyword."""
        values = self._others | {key: field.value() for key, field in self.numbers.items()}
        values |= {key: field.text().strip() or None for key, field in self.names.items()}
        values["material"] = self.material.currentText().strip() or None
        if (drawn := self.session.stage.get("region")) and drawn.nshapes:
            values["roi"] = settings.as_roi(self.session.stage.mask_of(drawn))
        return {key: value for key, value in values.items() if value is not None}

    def keywords(self) -> dict[str, Any]:
        """Return the keywords of `heatlens.inspect`."""
        return settings.keywords(self.values(), self.procedure)

    def reading(self) -> dict[str, Any]:
        """Return the keywords of `heatlens.open`."""
        values = self._others | {"fps": self.numbers["fps"].value()}
        return {key: values[key] for key in READING_KEYS if values.get(key) is not None}

    def start_with(self, options: Mapping[str, Any], procedure: Procedure | None = None) -> None:
        """Fill the form from a procedure, and keywords of `heatlens.inspect` that add to it."""
        self.procedure = None if procedure == Procedure() else procedure
        self.show_values(settings.values_of(procedure or Procedure()) | dict(options))

    def show_values(self, values: Mapping[str, Any]) -> None:
        """Fill the whole form."""
        rest = dict(values)
        for key, field in self.numbers.items():
            field.set_value(rest.pop(key, None))
        for key, line in self.names.items():
            line.setText(rest.pop(key, ""))
        self.material.setCurrentText(rest.pop("material", ""))
        self._others = rest
        self.session.stage.remove("region")
        self._describe()

    def take_up(self, saved: Mapping[str, Any]) -> None:
        """Fill the form as for a saved result. That only names its files, so those that are loaded stay."""
        self.start_with(settings.restored(saved, self.values()), self.procedure)

    def set_model(self, path: Path | None) -> None:
        """Inspect with a taught model from now on, or with none."""
        self._others["model"] = path and path.resolve()
        self._describe()

    def load_model(self) -> None:
        """Ask for a model's file."""
        if path := controls.file_to_open(self, "Load a model", self.session.beside(), "*.model"):
            self.set_model(path)

    def measure(self) -> None:
        """Have the user draw a line and say how long it is."""

        def drawn(layer: Any) -> None:
            pixels = float(np.linalg.norm(np.diff(layer.data[0], axis=0), axis=1).sum())
            if pixels < SHORTEST_LINE_PX:
                raise InputError(f"that line is too short to measure by; draw one of {SHORTEST_LINE_PX} pixels or more")
            if text := controls.text_to_use(
                self, f"The line is {pixels:.1f} pixels long. How many millimetres is that?"
            ):
                length_mm = controls.typed_number(text.casefold().removesuffix("mm"), "the length")
                self.numbers["pixel_mm"].set_value(float(f"{length_mm / pixels:.4g}"))

        sketch(self.session, "add_line", "Drag along something whose length you know.", drawn)

    def draw_region(self) -> None:
        """Hand the user the rectangle tool, on the layer whose shapes together are the region."""
        self.session.require_recording()
        self.session.stage.use(self._region_layer(), "add_rectangle")
        self.session.say("Drag a rectangle. The layer's other tools draw ellipses and polygons, and all count.")

    def clear_region(self) -> None:
        """Go back to the whole frame."""
        self._others.pop("roi", None)
        self.session.stage.remove("region")
        self._describe()

    def load_procedure(self) -> None:
        """Fill the form from a procedure file."""
        if path := controls.file_to_open(self, "Load a procedure", self.session.beside(), "*.toml"):
            self.start_with({}, load_procedure(path))
            self.session.read_again(self.reading())

    def save_procedure(self) -> None:
        """Write the form as a procedure file."""
        values = self.values()
        if path := controls.path_to_save(self, "Save the procedure", self.session.beside(".toml"), ".toml"):
            self.procedure = saving.save_procedure(path, values, self.procedure)
            self.show_values(values | settings.values_of(self.procedure))
            self.session.say(f"Saved {path.name}, for heatlens inspect --procedure.", "good")

    def reset(self) -> None:
        """Empty the form, but for how the recording was read."""
        self.start_with(self.reading())

    def _open(self, ask: Any) -> None:
        if path := ask(self, "Open a recording", self.session.beside()):
            self.open(path)

    def _on_rate(self) -> None:
        if self.numbers["fps"].isModified():
            self.numbers["fps"].setModified(False)
            self.session.read_again(self.reading())

    def _on_opened(self, again: bool) -> None:
        source = self.session.source
        recording, (frames, rows, columns) = source.recording, source.recording.shape
        self.about.setText(f"{recording.name}: {frames:,} frames of {columns} × {rows}")
        rate = self.numbers["fps"]
        rate.setPlaceholderText(f"{number(recording.fps, '.4g')}, from the file" if recording.fps else "not known")
        rate.setEnabled(source.path is not None)
        if source.known or (self._last and self._last.known):  # the demo's figures must not pass to a real part
            self.start_with({**source.known, **source.reading})
        elif not again:
            self._carry_over(self._next_reading() | dict(source.reading))
        self._last = source
        self._describe()
        self.session.lock_in_hz = self._others.get("lock_in_hz")
        if not again:
            self.session.read_again(self.reading())

    def _next_reading(self) -> dict[str, Any]:
        """Return how to read another file: as the procedure says. Options given for one file are not for the next."""
        if self._last is None:
            return self.reading()
        return {key: value for key, value in (self.procedure or Procedure()).setup.items() if key in READING_KEYS}

    def _carry_over(self, reading: dict[str, Any]) -> None:
        """Keep the set-up for the next part."""
        if self._last:
            self.names["serial"].clear()
        self.numbers["fps"].set_value(reading.pop("fps", None))
        self._others = {key: value for key, value in self._others.items() if key not in READING_KEYS} | reading

    def _region_layer(self) -> Any:
        def make() -> Any:
            layer = self.session.stage.shapes("Region")
            layer.events.data.connect(lambda: self._describe())
            return layer

        return self.session.stage.need("region", make)

    def _describe(self) -> None:
        stage, roi = self.session.stage, self._others.get("roi")
        drawn = (layer := stage.get("region")) and layer.nshapes
        self.region.setText("as drawn" if drawn else "as given" if roi is not None else "")
        self.model.setText(Path(self._others.get("model") or "").name)
        stage.remove("outside")
        if roi is not None and not drawn and self.session.layer:
            self.session.guarded(lambda: self._shade(~region_of_interest(roi, stage.shape)))()
        others = {
            key: value for key, value in self._others.items() if value is not None and key not in ("roi", "model")
        }
        lines = [f"{key}: {getattr(value, 'name', value)}" for key, value in others.items()]
        if procedure := self.procedure:
            limits = counted(len(procedure.limits), "limit", "no")
            lines.insert(0, f"Procedure {procedure.name or 'loaded'}, with {limits}")
        self.more.say("\n".join(lines))

    def _shade(self, outside: np.ndarray) -> None:
        shade = {"colors": [(0, 0, 0, 0), (0, 0, 0, 0.65)], "name": "shade"}
        self.session.stage.need(
            "outside",
            lambda: Image(outside.view(np.uint8), name="Outside the region", colormap=shade, contrast_limits=(0, 1)),
        )
