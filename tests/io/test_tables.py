import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatlens import InputError
from heatlens.io.tables import files, read_table

CLEAN = "part,force,state\nA,1.5,ok\nB,,none\nC,-1234.25,ok\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv")

    return read


def assert_clean(table):
    assert table.text("part") == ["A", "B", "C"]
    assert table.text("state") == ["ok", "none", "ok"]
    np.testing.assert_array_equal(table.numbers("force"), [1.5, np.nan, -1234.25])
    assert len(table.names) == 3


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "sep=;\npart;force;state\nA;1,5;ok\nB;n/a;none\nC;-1.234,25;ok\n",
        "Line 4, March;;\n;;\nPART ; Force;State\nA;1,5;ok\n;;\nB;-;none\nC;−1 234,25;ok\n",
        'Readings\n\npart,force,state,\n,N,,\nA,1.5,ok,\nB,NA,none,\nC,"-1,234.25",ok,\nTotal,3,,\nMade by hand\n',
        "part,force,state\nA,1.5 kN,ok\nB,,none\npart,force,state\nC,-1234.25 kN,ok",
    ],
)
def test_files_as_people_save_them(read, text):
    assert_clean(read(text))


ROWS = "".join(f"{index:03},{index / 8},{'ok' if index % 3 else 'bad'}\n" for index in range(450))
ODD_ROWS = ["", "x,NA,n/a", " x , 2 , ok ", 'x, "2,5", ok', 'x,2,"two\nlines"', 'x,2,"a,b"', ",,", "x,2", "x,2,ok,more"]
ODD_ROWS += ["part,force,state", "Total,3,", "x,2 kN,ok", 'x,"2,ok', "ü,inf,größer", "x,2,ok\rx,3,ok"]


@pytest.mark.parametrize("odd", ODD_ROWS)
@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_long_table_reads_as_it_does_row_by_row(read, monkeypatch, odd, marks):
    def outcome(text, bulk_characters):
        monkeypatch.setattr(files, "BULK_CHARACTERS", bulk_characters)
        try:
            table = read(text.translate(str.maketrans(",.", marks)))
            return table.lines.tolist(), table.text("part"), table.text("state"), repr(table.numbers("force").tolist())
        except InputError as error:
            return str(error)

    for body in (f"{ROWS}{odd}\n{ROWS}", f"{ROWS}{odd}", f"{odd}\n{ROWS}"):
        text = f"Line 4\n\npart,force,state\n{body}"
        assert outcome(text, 0) == outcome(text, 10**9)


def test_a_long_regular_table_is_read_in_bulk(read, monkeypatch):
    monkeypatch.setattr(files, "BULK_CHARACTERS", 0)
    table = read(f"part,force,state\n,N,\n{ROWS}".replace("\n", "\r\n"))
    assert type(table.columns[0]).__name__ == "BulkCells"
    assert table.text("part")[7] == "007" and table.lines[7] == 10
    assert table.is_numeric("force") and not table.is_numeric("state")
    np.testing.assert_array_equal(table.numbers("force"), np.arange(450) / 8)


def test_other_formats(read, tmp_path):
    assert_clean(read(CLEAN, "utf-16"))
    frame = pd.DataFrame({"part": list("ABC"), "force": [1.5, None, -1234.25], "state": ["ok", "none", "ok"]})
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=3, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, frame.set_index("part"), tmp_path / "t.xlsx", tmp_path / "t.parquet"):
        assert_clean(read_table(source))


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.sampled_from([",.", ";,", "\t.", ";."]))
def test_numbers_come_back_exactly(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    rows = [f"r{marks[0]}{value!r}".replace(".", marks[1]) for value in values]
    path.write_text("\n".join([f"name{marks[0]}value", *rows]))
    assert read_table(path).numbers("value").tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("1,2\n3,4\n", "no header"),
        ("a,b\n1,2\n3,4x\n", "line 3: '4x' in column 'b' is not a number"),
        ('a,b\nx,"1,234"\n', "could be 1234 or 1.234"),
        ("a,b\n1,2 mm\n3,4 cm\n", "another unit"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n1,1\n2,2\n", "line 3: more cells"),
        ("a,b,b\n1,2,3\n", "2 columns named 'b'"),
        ('a,b\n1,"2\n3,4\n', "quotation"),
        ("PAR1 and nothing more", "Parquet"),
    ],
)
def test_doubt_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("b")
