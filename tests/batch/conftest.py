import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from heatlens import io
from heatlens.output import sha256
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.simulation import simulate


@pytest.fixture(scope="session")
def plates(tmp_path_factory):
    """Two tiny recordings, and the options under which the first is accepted and the second rejected."""
    folder = tmp_path_factory.mktemp("plates")
    for name, flaws in (("good", ()), ("bad", (Flaw("delamination", Shape(14.5, 20.5, 10), 1),))):
        scene = Scene(Plate(material("gfrp"), 3), Camera(3, 30, rows=36, columns=44), flaws=flaws)
        io.write(simulate(scene).recording, folder / f"{name}.h5")
    options = {"pixel_mm": 1, "material": "gfrp", "thickness_mm": 3, "max_diameter_mm": 7}
    words = [str(word) for key, value in options.items() for word in ("--" + key.replace("_", "-"), value)]

    def copy(kind, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(folder / f"{kind}.h5", path)

    return SimpleNamespace(good=folder / "good.h5", bad=folder / "bad.h5", options=options, words=words, copy=copy)


@pytest.fixture
def here(monkeypatch):
    """Do a batch's work on a thread of this process, which spares starting any; list the recordings that it gets."""
    given = []

    @contextmanager
    def start(count, scheduler):
        with ThreadPoolExecutor(1) as pool:

            def submit(work, ticket, *more):
                given.append(ticket.order.label)
                return pool.submit(work, ticket, *more)

            yield SimpleNamespace(
                slots=lambda: 1,
                threads=lambda _: 1,
                submit=submit,
                result=lambda future: future.result(),
                on_each=lambda *_: None,
            )

    monkeypatch.setattr("heatlens.batch.job.start_workers", start)
    monkeypatch.setattr("heatlens.recording.tiles.limit_threads", lambda _: None)
    return given


@pytest.fixture
def audit():
    """Check that every result in a batch's folder is whole, and return their names with the rows of its summary."""

    def check(out):
        names = sorted(path.name for path in out.iterdir() if path.is_dir() and not path.name.startswith("."))
        for name in names:
            digests = json.loads((out / name / ".heatlens.json").read_text())["sha256"]
            assert {"result.json", "report.html", "part.json"} <= digests.keys()
            assert all(sha256(out / name / file) == digest for file, digest in digests.items())
        return names, list(csv.DictReader((out / "summary.csv").read_text(encoding="utf-8-sig").splitlines()))

    return check
