import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from tracks.table_exports import write_matlab_7_3

from escapekit import InputError
from escapekit.tables.reader import read_table
from escapekit.tables.saved_tables import write_csv
from escapekit.tables.spreadsheet_text import defuse, restore

CLEAN = "animal,turn_deg,time_s\n01101,-12.5,0.25\nNA,90,1.5\n+/+,,2\n"
FORMS = {
    "clean": CLEAN.encode(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "quoted decimal commas": b'animal,turn_deg,time_s\n01101,"-12,5","0,25"\nNA,90,"1,5"\n+/+,,2\n',
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces": b"animal  turn_deg time_s\n 01101  -12.5 0.25\nNA 90 1.5 \n+/+ NA 2\n",
    "spaces in the names": CLEAN.replace(",", "\t").replace("_deg", " (deg)").replace("_s", " (s)").encode(),
    "row of units": CLEAN.replace("turn_deg,time_s", "Turn,Time\n,(degrees),sec").encode(),
    "units twice": CLEAN.replace("time_s", "time_s\n-,°,s").encode(),
    "header as a comment": f"# {CLEAN}".encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").replace("90", "90°").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title": f"Escapes, March\n\n{CLEAN}".encode(),
    "separator hint": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "blank rows and columns": (
        b",,,,\n,animal,,turn_deg,time_s\n,01101,,-12.5,0.25\n\n,NA,,90,1.5\n,+/+,,,2\n,,,,\n"
    ),
    "other names": CLEAN.replace("animal,turn_deg,time_s", " Animal , Turn (deg),TIME_S ").encode(),
    "typography": CLEAN.replace("-", "−").replace("90", "90°").encode(),
    "R": b'"animal" "turn_deg" "time_s"\n"1" "01101" -12.5 0.25\n"2" "NA" 90 1.5\n"3" "+/+" NA 2\n',
    "R csv": b'"","animal","turn_deg","time_s"\n"1","01101",-12.5,0.25\n"2","NA",90,1.5\n"3","+/+",NA,2\n',
    "trailing separators": b"animal,turn_deg,time_s\n01101,-12.5,0.25,\nNA,90,1.5,\n+/+,,2,\n",
    "repeated header": CLEAN.replace("NA,", "animal,turn_deg,time_s\nNA,").encode(),
}


def read(tmp_path, raw):
    path = tmp_path / "table.csv"
    path.write_bytes(raw)
    return read_table(path, ["turn_deg", "time_s"])


def assert_is_the_clean_table(table):
    assert table.labels("animal").tolist() == ["01101", "NA", "+/+"]
    np.testing.assert_array_equal(table.numbers("turn_deg"), [-12.5, 90, np.nan])
    np.testing.assert_array_equal(table.numbers("time_s"), [0.25, 1.5, 2])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(tmp_path, form):
    assert_is_the_clean_table(read(tmp_path, FORMS[form]))


def test_workbook_and_dataframe(tmp_path):
    frame = pd.DataFrame(
        {"animal": ["01101", "NA", "+/+"], "turn_deg": [-12.5, 90, None], "time_s": [0.25, 1.5, 2]}
    )
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"notes": ["filmed in March"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    table = read_table(tmp_path / "book.xlsx", ["turn_deg"])
    assert_is_the_clean_table(table)
    assert table.rows.tolist() == [4, 5, 6]
    assert_is_the_clean_table(read_table(frame))
    assert_is_the_clean_table(read_table(frame.set_index("animal")))


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "is empty"),
        (b"turn_deg,time_s\n", "no rows"),
        (b"turn,time_s\n1,2\n", "no column 'turn_deg'.*Did you mean 'turn'"),
        (b"turn_deg,time_s\n1,2\n\nleft,3\n", "row 4, column 'turn_deg': 'left' is not a number"),
        (b"turn_deg,time_s\ninf,2\n", "not a finite number"),
        (b"turn_deg,time_s\n1,5,2\n1,5,3\n", "row 2 has 3 cells"),
        (b"turn_deg\ttime_s\n1,234\t2\n", "decimal comma or a thousands comma"),
        (b"turn_deg;time_s\n1,5;2\n1.5;3\n", "one decimal mark"),
        (b"turn_deg,turn_deg\n1,2\n", "2 columns named"),
        (b'turn_deg,time_s\n1,2\n3,"4\n5,6\n', "row 3 opens a quotation mark"),
        (b"turn_deg time_s\n1 2\n3\n", "write NA"),
        (b"turn_deg,time_s\n15,2\n1", "stops in the middle of row 3"),
        (b"PK\x03\x04broken", "damaged"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, raw, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, raw).numbers("turn_deg")


def test_labels_survive_writing_and_never_become_formulas(tmp_path):
    labels = ["01101", "NA", "+/+", "-/-", "-5", "=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "'=quoted", "ゼブラ"]
    write_csv(tmp_path / "out.csv", pd.DataFrame({"group": labels, "n": -1.5}))
    assert read_table(tmp_path / "out.csv", ["group"]).labels("group").tolist() == labels
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)["group"].tolist()
    assert written[:5] == labels[:5]
    assert all(cell.startswith("'") for cell in written[5:10])


@given(st.text("'=+-@/1a \t", max_size=5))
def test_defusing_is_reversible(text):
    assert restore(defuse(text)) == text


@pytest.mark.parametrize("label", ["Рыба", "Δsox10♀", "ゼブラ", "Müller"])
def test_a_lone_foreign_name_in_utf8_is_not_taken_for_windows_text(tmp_path, label):
    assert read(tmp_path, CLEAN.replace("NA", label).encode()).labels("animal")[1] == label


def test_tabs_keep_blank_cells_and_labels_with_spaces(tmp_path):
    (tmp_path / "t.txt").write_text("a\tb\tc\nx y\t\t1\nz\t2\t3\nx y\t\t4\nz\t5\t6\n")
    table = read_table(tmp_path / "t.txt", ["a", "b", "c"])
    assert (table.labels("a")[0], table.numbers("c").tolist()) == ("x y", [1, 3, 4, 6])
    assert table.labels("b").tolist() == ["", "2", "", "5"]


def test_both_encodings_of_an_accent_are_one_name():
    table = read_table(pd.DataFrame({"ligne\u0301e": ["caf\u00e9", "cafe\u0301"]}))
    assert table.labels("lign\u00e9e").tolist() == ["caf\u00e9"] * 2


def test_a_no_break_space_does_not_make_another_label():
    table = read_table(pd.DataFrame({"line": ["wild type", "wild\xa0type"]}))
    assert table.coded_labels("line")[1] == ["wild type"]


def test_a_name_with_spaces_does_not_make_them_the_separator(tmp_path):
    (tmp_path / "t.tsv").write_text("turn angle\tanimal name\n10\tbig fish\n20\tsmall fish\n")
    assert read_table(tmp_path / "t.tsv", ["turn", "animal"]).columns == ["turn angle", "animal name"]


def test_a_row_of_units(tmp_path):
    (path := tmp_path / "t.csv").write_text("Phi,speed,sex\nrad,cm/s,\n1.5,2,m\n")
    table = read_table(path, ["Phi"])
    assert (table.spelling("phi"), table.numbers("speed_cm_s").tolist()) == ("Phi (rad)", [2])
    path.write_text("sex,size,turn_deg\nm,s,NA\nf,m,20\n")
    assert len(read_table(path, ["turn_deg"])) == 2
    path.write_text("turn_deg,x\nrad,mm\n1,2\n")
    with pytest.raises(InputError, match="the unit 'rad' below the name 'turn_deg'"):
        read_table(path, ["turn_deg"])


def test_a_polars_frame():
    table = read_table(pl.DataFrame({"animal": ["01", None], "turn_deg": [None, 3], "fled": [True, False]}))
    assert (table.labels("animal").tolist(), table.numbers("fled").tolist()) == (["01", ""], [1, 0])
    np.testing.assert_array_equal(table.numbers("turn_deg"), [np.nan, 3])


def test_the_vectors_of_a_matlab_file(tmp_path):
    fields = {"turn": [[1.0], [2.0], [3.0]], "a": np.arange(5), "b": np.arange(5), "speed": [4, 5, 6]}
    savemat(tmp_path / "5.mat", {"data": fields | {"about": "text"}})
    write_matlab_7_3(tmp_path / "7.mat", {f"data/{name}": values for name, values in fields.items()})
    for name in ("5.mat", "7.mat"):
        table = read_table(tmp_path / name, ["turn"])
        assert table.cells.to_dict("list") == {"turn": [1, 2, 3], "speed": [4, 5, 6]}


def test_text_that_is_padded_with_nuls_is_the_same_label(tmp_path):
    table = read(tmp_path, b"animal,turn_deg\nfish\0,1\nfish,2\n")
    assert table.labels("animal").tolist() == ["fish", "fish"]
