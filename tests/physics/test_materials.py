import subprocess
import sys

import pytest

from heatlens import InputError
from heatlens.physics.materials import MATERIALS, Material, material


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" CFRP ", "cfrp"),
        ("Carbon Fibre", "cfrp"),
        ("carbon steel", "mild-steel"),
        ("Stainless_Steel", "stainless-steel"),
        ("stainless", "stainless-steel"),
        ("aluminum", "aluminium"),
        ("Plexiglas", "pmma"),
    ],
)
def test_names_are_found_as_people_type_them(typed, name):
    assert material(typed) is MATERIALS[name]


@pytest.mark.parametrize(
    ("typed", "message"), [("Steel", "ambiguous.*mild-steel.*stainless-steel"), ("gfpr", "'gfrp'"), ("", "choose from")]
)
def test_a_doubtful_name_is_refused_with_the_choices(typed, message):
    with pytest.raises(InputError, match=message):
        material(typed)


def test_derived_properties_are_in_si_units():
    water = Material("water", 0.143, 0, (0.143, 0.143), 4.18)
    assert (water.conductivity, water.effusivity) == pytest.approx((0.6, 1580), rel=0.01)


def test_looking_up_a_material_loads_nothing_heavy():
    code = "import sys, heatlens.physics.materials; sys.exit(bool({'numba', 'scipy', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
