import hashlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatlens import InputError, Procedure, load_procedure
from heatlens.procedure import Datum, KnownDefect, Limit, ReferencePlate, Zone

FORMAT_1 = """
format_version = 1
name = "Tür, flash"
part = 114

[setup]
pixel_mm = 0.5
material = "cfrp"
roi = 'masks\\door.png'

[datum]
x_px = 10
y_px = 200
y_axis = "up"

[[zones]]
name = "hinge"
x_mm = [0, 30]
y_mm = [0, 20]

[[zones]]
name = "bolt"
centre_mm = [50, 10]
diameter_mm = 12

[[zones]]
name = "corner"
polygon_mm = [[0, 0], [9, 0], [0, 9]]

[[limits]]
outside = "hinge"
max_diameter_mm = 6

[[limits]]
zone = "Hinge"
classes = ["subsurface", "surface"]
max_length_mm = 12
max_total_area_mm2 = 80
min_spacing_mm = 10
ignore_below_mm = 3

[reference_plate]
recording = "plate.seq"
defects = [{ x_mm = 5, y_mm = 6, diameter_mm = 4 }]
setup = { thickness_mm = 2 }
"""


def load(folder, text, encoding="utf-8"):
    (folder / "p.toml").write_text(text, encoding=encoding)
    return load_procedure(folder / "p.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_opens_whole(tmp_path, encoding):
    procedure = load(tmp_path, FORMAT_1, encoding)
    assert procedure == Procedure(
        name="Tür, flash",
        part="114",
        setup={"pixel_mm": 0.5, "material": "cfrp", "roi": tmp_path / "masks" / "door.png"},
        datum=Datum(10, 200, y_axis="up"),
        zones=(
            Zone("hinge", (0, 30), (0, 20)),
            Zone("bolt", centre_mm=(50, 10), diameter_mm=12),
            Zone("corner", polygon_mm=((0, 0), (9, 0), (0, 9))),
        ),
        limits=(
            Limit(outside=("hinge",), max_diameter_mm=6),
            Limit(("subsurface", "surface"), "Hinge", (), None, 12, 80, 10, 3),
        ),
        reference_plate=ReferencePlate(tmp_path / "plate.seq", (KnownDefect(5, 6, 4),), {"thickness_mm": 2}),
    )
    assert procedure.sha256 == hashlib.sha256((tmp_path / "p.toml").read_bytes()).hexdigest()


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF), min_size=1, max_size=3))
def test_any_name_in_utf8_stays_as_it_is(tmp_path_factory, name):
    for encoding in ("utf-8", "utf-8-sig"):
        assert load(tmp_path_factory.mktemp("p"), f'operator = "王{name}"', encoding).operator == f"王{name}"


@pytest.mark.parametrize("name", ["Hélène", "Øystein", "Peña", "20 °C – µm"])
def test_notepad_s_ansi_is_read(tmp_path, name):
    assert load(tmp_path, f'operator = "{name}"', "cp1252").operator == name


def test_saved_elsewhere_it_is_the_same_procedure_with_the_new_file_s_hash(tmp_path):
    procedure, copy = load(tmp_path, FORMAT_1), tmp_path / "other" / "copy.toml"
    assert replace(procedure, name="changed").sha256 != procedure.sha256
    procedure.save(copy)
    assert load_procedure(copy) == procedure
    assert procedure.sha256 == hashlib.sha256(copy.read_bytes()).hexdigest()
    assert '"../masks/door.png"' in copy.read_text(encoding="utf-8")


def test_a_datum_at_the_origin_and_a_rectangle_survive_saving(tmp_path):
    procedure = Procedure(setup={"roi": "1,2,30,40", "pixel_mm": np.float32(0.5)}, datum=Datum())
    procedure.save(tmp_path / "p.toml")
    assert load_procedure(tmp_path / "p.toml") == procedure
    with pytest.raises(InputError, match="save it as a file"):
        Procedure(setup={"roi": np.ones((20, 20), bool)}).save(tmp_path / "p.toml")
    assert load_procedure(tmp_path / "p.toml") == procedure


def test_keys_may_be_in_any_case_and_one_limit_needs_no_double_brackets(tmp_path):
    assert load(tmp_path, "[Limits]\nMax-Diameter-mm = 5").limits == (Limit(max_diameter_mm=5),)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "max_diameter_mm",
            "max_diamter_mm",
            "limits.1.: unknown key 'max_diamter_mm'; did you mean 'max_diameter_mm'",
        ),
        ("[datum]", "[datun]", "did you mean 'datum'"),
        ("pixel_mm", "pixels_mm", "did you mean 'pixel_mm'"),
        ("part = 114", "fps = 50", r"fps belongs under \[setup\]"),
        ('zone = "Hinge"', 'zone = "hing"', "did you mean 'hinge'"),
        ("format_version = 1", "format_version = 2\nnew_key = 1", "newer Heatlens"),
        ("max_diameter_mm = 6", "max_diameter_mm = 6,5", "decimal point"),
        ("max_diameter_mm = 6", "max_diameter_mm = 0", "above zero"),
        ("max_diameter_mm = 6", "max_diameter_mm = nan", "must be a number"),
        ("max_diameter_mm = 6", "max_diameter_mm = true", "must be a number"),
        ("max_diameter_mm = 6", "max_diameter_mm = 6\nMAX_DIAMETER_MM = 9", "given twice"),
        ("max_diameter_mm = 6", "", "needs one or more of"),
        ("ignore_below_mm = 3", "", "needs ignore_below_mm"),
        ("x_mm = [0, 30]", "x_mm = [30, 30]", "no area"),
        ("x_mm = [0, 30]", "x_mm = 30", "2 numbers"),
        ('name = "bolt"', 'name = "HINGE"', "same name"),
        (", diameter_mm = 4", "", "needs diameter_mm"),
        (FORMAT_1, "", "empty"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, FORMAT_1.replace(old, new))


def test_a_looser_limit_that_could_never_apply_is_refused():
    zones, loose = (Zone("trim", (0, 9), (0, 9)),), Limit(zone="trim", max_diameter_mm=10)
    with pytest.raises(InputError, match="no effect"):
        Procedure(zones=zones, limits=(Limit(max_diameter_mm=5), loose))
    Procedure(zones=zones, limits=(Limit(outside="trim", max_diameter_mm=5), loose))


def test_options_add_to_a_procedure_but_do_not_contradict_it():
    procedure = Procedure(setup={"material": "cfrp", "roi": (1, 2, 30, 40)})
    assert procedure.options(material="CFRP", roi="1,2,30,40", fps=5, pixel_mm=None).keys() == {
        "material",
        "roi",
        "fps",
    }
    with pytest.raises(InputError, match="sets material to cfrp"):
        procedure.options(material="gfrp")
    with pytest.raises(InputError, match="pixel size"):
        Procedure(limits=(Limit(max_diameter_mm=5),)).options()


def test_the_datum_turns_and_mirrors():
    assert Datum(100, 50, angle_deg=90).to_part(100, 60, 0.5) == pytest.approx((5, 0))
    assert Datum(100, 50, 7, 8, y_axis="up").to_part(110, 30, 0.5) == pytest.approx((12, 18))


@given(st.tuples(*[st.floats(-500, 500)] * 7), st.sampled_from(["up", "down"]))
def test_the_datum_goes_both_ways(numbers, y_axis):
    datum, place = Datum(*numbers[:5], y_axis), numbers[5:]
    assert datum.to_part(*datum.to_frame(*place, 0.3), 0.3) == pytest.approx(place, abs=1e-9)
