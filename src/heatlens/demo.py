"""Simulate a plate with known flaws, inspect it, and set what was found beside what is there."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heatlens import io
from heatlens.detect import Indication
from heatlens.inspection import Inspection, inspect
from heatlens.inspection.files import write_result
from heatlens.io.labels import CLASS_NAMES, SUBSURFACE, SURFACE
from heatlens.output import atomic_folder
from heatlens.report.inspection import report_html
from heatlens.report.inspection.pictures import class_picture
from heatlens.report.page import number
from heatlens.simulation import Simulation, demo_scene, simulate
from heatlens.text import counted

RECORDING = "frames.h5"
HEADER = ("Really there", "Found as", "No.", "True diameter", "Found", "True depth", "Found")


@dataclass(frozen=True)
class Pair:
    """A feature of ``truth.json`` and the indication for it. A miss has no `found`, and a false call no `true`."""

    true: Mapping[str, Any] | None
    found: Indication | None

    def cells(self) -> tuple[str, ...]:
        """Return its row under `HEADER`, with lengths in millimetres."""
        true, found = self.true or {}, self.found
        return (
            true.get("mark_type") or true.get("kind", "nothing"),
            found.class_name if found else "missed",
            number(found.id if found else None, "d"),
            number(true.get("diameter_mm"), ".1f"),
            number(found.diameter_mm if found else None, ".1f"),
            number(true.get("depth_mm") or None, ".2f"),
            number(found.depth_mm if found else None, ".2f"),
        )


@dataclass(frozen=True, eq=False)
class Demo:
    """A simulated plate, its inspection under the `settings` that an inspector would know, and the two in `pairs`."""

    plate: Simulation
    settings: dict[str, Any]
    found: Inspection
    pairs: list[Pair]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the result, with the comparison in its report, and the recording and its truth beside it."""
        page = report_html(
            self.found,
            "inspection/demo.html",
            summary=summarise(self.pairs),
            header=HEADER,
            rows=[pair.cells() for pair in self.pairs],
            true_classes=class_picture(self.plate.classes),
            found_classes=class_picture(self.found.classes),
        )
        with atomic_folder(folder) as draft:
            write_result(self.found, draft)
            (draft / "report.html").write_text(page, encoding="utf-8")
            (draft / "truth.json").write_text(json.dumps(self.plate.truth, indent=1), encoding="utf-8")
            io.write(self.plate.recording, draft / RECORDING)


def demo() -> Demo:
    """Simulate and inspect the demonstration plate. The inspection is told nothing about the flaws."""
    plate, settings = demo_plate()
    found = inspect(plate.recording, **settings)
    return Demo(plate, settings, found, pair_up(plate.truth["features"], found.indications, settings["pixel_mm"]))


def demo_plate() -> tuple[Simulation, dict[str, Any]]:
    """Return the demonstration plate, and the keywords of `inspect` that its inspector would know."""
    scene = demo_scene()
    known = {"material": scene.plate.material.name, "thickness_mm": scene.plate.thickness_mm}
    return simulate(scene), {"pixel_mm": scene.camera.pixel_mm, **known}


def pair_up(features: Sequence[Mapping[str, Any]], indications: Sequence[Indication], pixel_mm: float) -> list[Pair]:
    """Give each feature the nearest free indication of its class within its radius. The rest are false calls."""
    free, pairs = list(indications), []
    for true in features:
        apart_mm = {
            index: pixel_mm * math.hypot(one.x_px - true["x"], one.y_px - true["y"])
            for index, one in enumerate(free)
            if one.class_name == CLASS_NAMES[SURFACE if true["kind"] == "mark" else SUBSURFACE]
        }
        near = [
            index for index in sorted(apart_mm, key=apart_mm.__getitem__) if apart_mm[index] <= true["diameter_mm"] / 2
        ]
        pairs.append(Pair(true, free.pop(near[0]) if near else None))
    pairs += [Pair(None, one) for one in free]
    return sorted(pairs, key=lambda pair: pair.found.id if pair.found else math.inf)


def summarise(pairs: Sequence[Pair]) -> str:
    """Return the score in one sentence."""
    flaws, marks = (
        [pair.found is not None for pair in pairs if pair.true and (pair.true["kind"] == "mark") == on_surface]
        for on_surface in (False, True)
    )
    false = sum(pair.true is None for pair in pairs)
    return (
        f"Found {sum(flaws)} of {len(flaws)} flaws under the surface and {sum(marks)} of {len(marks)} marks on it, "
        f"with {counted(false, 'false call', 'no')}."
    )
