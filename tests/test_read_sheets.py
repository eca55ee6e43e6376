"""Workbooks, Parquet and Feather tables, and .ts files."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from lab_samples import NAMES, X, one
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import feather, parquet
from table_samples import FRAME, VALUES, csv, only, reading, report

import koopcore
from koopcore import ReadError
from koopcore.io import Source, read
from koopcore.io._formats._records import read_records

ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]


def workbook(edit=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[0])
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_time(stamp):
    return [ROWS[0], *([stamp(datetime.timedelta(seconds=t)), x, y] for t, x, y in ROWS[1:])]


START = datetime.datetime(2024, 1, 31)
SHEETS = {
    "plain": ROWS,
    "numbers as text": [[str(cell) for cell in row] for row in ROWS],
    "text with decimal commas among numbers": [
        [t, str(x).replace(".", ","), y] for t, x, y in ROWS
    ],
    "a title, and away from the corner": [
        ["Walk, 3 May"],
        [],
        *([None, None, *row] for row in ROWS),
    ],
    "dates": with_time(lambda time: START + time),
    "times of day": with_time(lambda time: (START + time).time()),
    "durations": with_time(lambda time: time),
    "a sum below": [*ROWS, ["Total", 1.5, 2.5]],
    "a result beside": [[*ROWS[0], None, "mean"], [*ROWS[1], None, 3.5], *ROWS[2:]],
}


@pytest.mark.parametrize("kind", SHEETS)
def test_sheets_as_people_keep_them(kind):
    system = only(workbook(data=SHEETS[kind]), "walk.xlsx")
    assert_array_equal(system.trials, [VALUES])
    assert (system.name, system.channels, system.rate) == ("walk", ("x", "y"), 50)


def test_merged_names_and_error_cells():
    rows = [
        ["time", "left", None, "right", None],
        [None, *"xyxy"],
        *([*r, *r[1:]] for r in ROWS[1:]),
    ]
    rows[5][1] = "#DIV/0!"
    merges = ("A1:A2", "B1:C1", "D1:E1")
    system = only(workbook(lambda s: [*map(s.merge_cells, merges)], data=rows), "walk.xlsx")
    assert (system.channels, system.rate) == (("left x", "left y", "right x", "right y"), 50)
    assert np.argwhere(np.isnan(system.trials[0])).tolist() == [[3, 0]]


def test_each_sheet_is_a_system_and_notes_are_listed():
    notes = [["Made by the gait lab"], ["age", 31], ["mass", 70.5]]
    content = workbook(notes=notes, before=ROWS, after=ROWS[:25])
    found = reading(content, "walk.xlsx")
    assert [system.name for system in found.systems] == ["walk before", "walk after"]
    assert "left out: notes" in " ".join(found.notes + found.warnings)
    assert len(only(content, "walk.xlsx", variable="after").trials[0]) == 24
    assert "notes, before, after" in reading(content, "walk.xlsx", variable="x").error


def archive(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return file.getvalue()


def test_an_opendocument_sheet():
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        own = f'office:value-type="{kind}"' + f' office:value="{value}"' * (kind == "float")
        return f"<table:table-cell {own}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="a">{rows}</table:table>',
    }
    assert_array_equal(only(archive(**members), "walk.ods").trials, [VALUES])


def test_text_under_a_workbooks_extension():
    assert_array_equal(only(csv(sep="\t"), "walk.xls").trials, [VALUES])


@pytest.mark.parametrize("corner", ["XFD1048576", "CV1000000"])
def test_a_sheet_of_vast_extent_is_refused(corner):
    content = workbook(lambda sheet: sheet.__setitem__(corner, 1), data=ROWS)
    assert "stray cells" in reading(content, "walk.xlsx").error


def test_workbooks_that_are_damaged_or_unpack_too_far(monkeypatch):
    content = workbook(data=ROWS)
    assert "damaged" in reading(content[:900], "walk.xlsx").error
    monkeypatch.setattr("koopcore.io._limits.UNPACKED_BYTES", 1000)
    assert "would unpack to" in reading(content, "walk.xlsx").error


def test_records_keep_their_cells_as_typed():
    expected = [{"file": "a, b.csv", "subject": "007"}, {"file": "被试 1", "subject": "12"}]
    text = 'Study;\n\nfile;subject\n"a, b.csv";007\n被试 1;12\n'
    sheet = workbook(data=[["Study"], ["file", "subject"], ["a, b.csv", "007"], ["被试 1", 12]])
    for content in (text.encode(), text.replace(";", ",").encode("utf-16"), sheet):
        assert read_records(Source("about", content)) == expected


def stored(frame):
    parquet.write_table(pa.table(frame), file := io.BytesIO())
    return file.getvalue()


STAMPS = pd.date_range("2024-03-01", periods=30, freq="20ms", tz="UTC")
ATTRIBUTED = FRAME[["x", "y"]].copy()
ATTRIBUTED.attrs["fs"] = 50
FRAMES = {
    "plain": FRAME,
    "numbers as text": FRAME.astype(str),
    "time as index": FRAME.set_index("time"),
    "unnamed stamps as index": FRAME[["x", "y"]].set_index(STAMPS),
    "durations": FRAME.assign(time=STAMPS - STAMPS[0]),
    "thinned index": FRAME.set_index(np.arange(30) ** 2),
    "long": FRAME.melt("time").astype({"variable": "category"}),
    "rate as an attribute": ATTRIBUTED,
    "other columns": FRAME.assign(good=True, raw=b"\0", note=None),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_parquet_from_pandas(kind):
    system = only(FRAMES[kind].to_parquet(), "walk.parquet")
    assert_array_equal(system.trials, [VALUES])
    assert (system.channels, system.rate) == (("x", "y"), 50)


def test_feather():
    FRAME.to_feather(file := io.BytesIO())
    assert_array_equal(only(file.getvalue(), "walk.feather").trials, [VALUES])


def test_a_list_in_each_row_can_be_one_step():
    system = only(stored({"time": FRAME.time, "state": VALUES.tolist()}), "walk.parquet")
    assert_array_equal(system.trials, [VALUES])
    assert (system.channels, system.rate) == (("state 1", "state 2"), 50)


def test_lists_can_be_recordings():
    ragged = {name: [FRAME[name].tolist(), FRAME[name][:20].tolist()] for name in FRAME}
    nested = {"data": [VALUES.tolist(), VALUES[:20].tolist()], "fs": [50, 50]}
    for columns in (ragged, nested):
        first, second = reading(stored(columns | {"label": ["a", "b"]}), "walk.parquet").systems
        assert (first.group, second.name, second.rate) == ("a", "walk 2", 50)
        assert_array_equal(second.trials, [VALUES[:20]])


def test_parquet_that_is_damaged_empty_or_too_large(monkeypatch):
    assert "damaged" in reading(FRAME.to_parquet()[:-9], "walk.parquet").error
    assert "no rows" in reading(FRAME[:0].to_parquet(), "walk.parquet").error
    monkeypatch.setattr("koopcore.io._limits.VALUES", 50)
    assert "the limit" in reading(FRAME.to_parquet(), "walk.parquet").error


def test_ts_with_classes_unequal_lengths_and_missing_values():
    text = (
        "#Sampled at 20 Hz.\n@problemName a\n@classLabel true Up down\n@data\n"
        "1,2,3:4,?,6:Up\n\n7,8,NaN:9,10,?:down\n"
    )
    first, second = reading(text, "a.ts").systems
    assert_array_equal(first.trials[0], [[1, 4], [2, np.nan], [3, 6]])
    assert_array_equal(second.trials[0], [[7, 9], [8, 10]])
    assert (first.name, first.group, second.group, first.rate) == ("a 1", "Up", "down", 20)
    assert "Line 8 " in reading(text + "1,x:2,3:Up\n", "a.ts").error


def test_ts_with_time_stamps_and_regression_targets():
    def series(minutes):
        return ",".join(f"(2024-01-31 10:0{minute}:00,{minute})" for minute in minutes)

    line = f"{series([0, 1, 2, 3])}:{series([0, 1, 3])}:1.5"
    text = f"@timeStamps true\n@targetLabel true\n@data\n{line}"
    system = only(text, "a.ts")
    assert_allclose(system.trials[0], [[0, 0], [1, 1], [2, np.nan], [3, 3]])
    assert (system.rate, system.group) == (pytest.approx(1 / 60), None)
    assert "regression targets" in report(text, "a.ts")


def test_ts_without_labels_and_other_files_with_that_extension():
    assert only("@classLabel false\n@data\n1,2:3,4\n", "a.ts").trials[0].tolist() == [
        [1, 3],
        [2, 4],
    ]
    assert_array_equal(only(csv(), "a.ts").trials, [VALUES])
    assert "table" in reading("const a: number = 1;\nexport default a;\n", "a.ts").error


@pytest.mark.filterwarnings("ignore:.*Feather")
@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_arrow_s_other_forms(tmp_path):
    frame = pd.DataFrame(X, pd.RangeIndex(0, 4000, 4, name="time_ms"), NAMES)
    frame.to_parquet(tmp_path / "a.parquet")
    table = pa.Table.from_pandas(frame.reset_index())
    feather.write_feather(frame.reset_index(), tmp_path / "b.feather", version=1)
    with pa.ipc.new_stream(tmp_path / "c.arrow", table.schema) as stream:
        stream.write_table(table)
    for path in tmp_path.iterdir():
        assert_array_equal(one(path).samples, X)
        assert one(path).rate == 250


@pytest.mark.parametrize("end", ["", ":"])
@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_a_ts_file_without_labels(tmp_path, end):
    line = ":".join(",".join(map(repr, channel)) for channel in X.T.tolist())
    (tmp_path / "a.ts").write_text(f"@problemName a\n@classLabel false\n@data\n{line}{end}\n")
    assert_array_equal(one(tmp_path / "a.ts").samples, X)


@pytest.mark.filterwarnings("error::koopcore.ReadWarning")
def test_a_formula_with_no_saved_value_is_named(tmp_path):
    def save(name, rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    rows = [["a", "b", "group"], *([*row[:2], "rest"] for row in X[:50].tolist())]
    data = save("a.xlsx", [*rows, ["Mean", "=AVERAGE(B2:B51)"]])
    assert read(Source(data.name, data), {}).systems[0].lengths == (50,)
    with pytest.raises(ReadError, match=r"no saved value \(C52\)"):
        koopcore.load(save("b.xlsx", [*rows, [1.5, 2.5, '="ta"&"sk"']]))
    with pytest.raises(ReadError, match=r"no saved value \(B2\)"):
        koopcore.load(data, metadata=save("m.xlsx", [["file", "group"], ["a.xlsx", "=A1"]]))
