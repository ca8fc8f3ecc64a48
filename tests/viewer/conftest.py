import pytest

from heatlens import io
from heatlens.physics import materials
from heatlens.physics.scene import Camera, Flaw, Heating, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.simulation import simulate


@pytest.fixture(scope="session")
def plate(tmp_path_factory):
    """4 mm GFRP in 1 mm pixels, with flaws of 14 mm at (22, 20) and 9 mm at (66, 22), and a mark at (44, 48)."""
    flaws = (Flaw("delamination", Shape(22.5, 20.5, 14), 1.0), Flaw("hole", Shape(66.5, 22.5, 9), 1.6))
    marks = (Mark("paint", Shape(44.5, 48.5, 8), absorption=0.8),)
    camera = Camera(4, 40, rows=64, columns=88)
    scene = Scene(Plate(materials.material("gfrp"), 4.0), camera, Heating(energy_j_cm2=3.0), flaws, marks)
    path = tmp_path_factory.mktemp("plate") / "plate.h5"
    io.write(simulate(scene).recording, path)
    return path
