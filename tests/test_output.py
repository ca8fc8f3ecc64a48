import pytest

from heatlens import InputError
from heatlens.output import atomic_file, atomic_folder


def write(folder, text):
    with atomic_folder(folder) as draft:
        (draft / "a.txt").write_text(text)


def test_an_unedited_output_is_replaced(tmp_path):
    write(tmp_path / "out", "one")
    (tmp_path / "out" / "Thumbs.db").write_text("")
    write(tmp_path / "out", "two")
    assert (tmp_path / "out" / "a.txt").read_text() == "two"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["a.txt", "notes.txt"])
def test_a_persons_work_is_never_replaced(tmp_path, name):
    write(tmp_path / "out", "one")
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write(tmp_path / "out", "two")
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_a_failure_leaves_what_was_there(tmp_path):
    write(tmp_path / "out", "one")
    with pytest.raises(ZeroDivisionError), atomic_folder(tmp_path / "out") as draft:
        (draft / "a.txt").write_text(str(1 / 0))
    with pytest.raises(ZeroDivisionError), atomic_file(tmp_path / "out" / "a.txt") as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert (tmp_path / "out" / "a.txt").read_text() == "one"
    assert sorted(path.name for path in tmp_path.rglob("*")) == [".heatlens.json", "a.txt", "out"]
