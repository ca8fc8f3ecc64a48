import json

import pytest

import heatlens
from heatlens import Procedure, inspect_batch
from heatlens.io.labels import FIRST_OWN_CLASS, SUBSURFACE, write_classes
from heatlens.output import sha256
from heatlens.procedure import Limit


@pytest.fixture
def teach(plates, tmp_path):
    """Save a model that calls the bad plate's flaw by this name."""

    def save(name):
        classes = heatlens.inspect(plates.bad).classes.copy()
        classes[classes == SUBSURFACE] = FIRST_OWN_CLASS
        write_classes(tmp_path / "labels.png", classes, {FIRST_OWN_CLASS: name})
        (tmp_path / "train.csv").write_text(f"recording,labels\n{plates.bad},labels.png")
        heatlens.train(tmp_path / "train.csv").save(tmp_path / "m.model")
        return tmp_path / "m.model"

    return save


def test_limits_follow_a_model_s_classes_and_a_new_model_redoes_the_parts(teach, plates, here, audit, tmp_path):
    plates.copy("bad", tmp_path / "in/a.h5")
    setup = {"pixel_mm": 1, "material": "gfrp", "thickness_mm": 3, "model": teach("Resin pocket")}
    Procedure(setup=setup, limits=(Limit("resin-pocket", max_diameter_mm=7),)).save(tmp_path / "p.toml")

    def run():
        (part,) = inspect_batch(tmp_path / "in", tmp_path / "out", procedure=tmp_path / "p.toml").parts
        return part

    assert (run().verdict, run().verdict, len(here)) == ("reject", "reject", 1)
    digest, saved = sha256(setup["model"]), json.loads((tmp_path / "out/a/result.json").read_text())
    assert (saved["indications"][0]["class"], saved["settings"]["model_sha256"]) == ("Resin pocket", digest)
    assert audit(tmp_path / "out")[1][0]["model_sha256"] == digest
    assert digest in (tmp_path / "out/a/report.html").read_text(encoding="utf-8")

    teach("void")
    assert "unknown class 'resin-pocket'" in run().reasons[0]
    assert len(here) == 2
