import bz2
import gzip
import lzma
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from openpyxl import Workbook

from causalgp.errors import InputError
from causalgp.files import ReadOptions, Roles, read_new_rows, read_study
from causalgp.inputs.columns import Column

ROLES = Roles("t", "y")
FRAME = pd.DataFrame(
    {
        "t": [0.0, 1, 0],
        "y": [0.0, 1.5, 2.5],
        "site": ["a", "b", "a"],
        "seen": pd.to_datetime(["2020-01-13", "2020-02-01", "2020-03-04"]),
    }
)


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("study.csv", frame.to_csv(index=False))
        archive.writestr("__MACOSX/._study.csv", "")


def compressor(compress):
    return lambda frame, path: path.write_bytes(compress(frame.to_csv(index=False).encode()))


WRITERS = {
    "csv.gz": compressor(gzip.compress),
    "csv.bz2": compressor(bz2.compress),
    "csv.xz": compressor(lzma.compress),
    "csv.zst": compressor(lambda content: pa.compress(content, "zstd", asbytes=True)),
    "zip": write_zip,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_study_and_damage_is_named(tmp_path, suffix):
    path = tmp_path / f"study.{suffix}"
    WRITERS[suffix](FRAME, path)
    assert read_study(path, ROLES).data.to_dict("list") == FRAME.to_dict("list")
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be read"):
        read_study(path, ROLES)


# No dependency writes these formats. They are by xlwt (dates from 1904), pyxlsbwriter and ReadStat's library.
# The workbooks have a hidden sheet with the same header, and the site of their last two rows is merged; in
# the .xlsb, by a record added afterwards.
@pytest.mark.parametrize("suffix", ["xls", "xlsb", "sas7bdat"])
def test_binary_formats_give_their_values_and_damage_is_named(tmp_path, suffix):
    path = Path(__file__).parent / "samples" / f"study.{suffix}"
    expected = {
        "t": [0.0, 1, 0, 1],
        "y": [0, 1.5, 2.5, 1e-7],
        "site": ["Zürich", "Bern", "Zürich", "Zürich"],
        "seen": [datetime(2020, 1, 13), datetime(2020, 2, 1, 9, 30), datetime(1950, 3, 4), None],
        "cost": [-3, None, 2_147_483_999, 0.07],
    }
    data = read_study(path, Roles("t", "y", keep=["seen", "cost"])).data
    assert data.astype(object).where(data.notna(), None).to_dict("list") == expected
    (tmp_path / path.name).write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cannot be read"):
        read_study(tmp_path / path.name, ROLES)


@pytest.mark.parametrize(
    ("shown", "per_day"),
    [
        *((shown, 1) for shown in ("DATE9.", "YYMMDDN8.", "MONYY7.", "YYQ6.", "WORDDATE18.", "E8601DA10.")),
        *((shown, 86_400) for shown in ("DATETIME22.3", "DTDATE9.", "E8601DT19.")),
    ],
)
def test_a_sas_date_is_known_by_its_format(tmp_path, shown, per_day):
    days = np.array([21_927, np.nan, 2_936_549])
    frame = FRAME.assign(seen=days * per_day, count=days)
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format={"seen": shown, "count": "BEST12."})
    data = read_study(tmp_path / "a.xpt", ROLES).data
    assert data.seen.dropna().tolist() == [datetime(2020, 1, 13), datetime(9999, 12, 31)]
    np.testing.assert_equal(data["count"].to_numpy(), days)


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def write(columns, labels):
        frame = pd.DataFrame({"t": [0, 1] * 3, "y": [0, 0, 1, 1, 0, 1], "age": range(40, 46)} | columns)
        path = tmp_path / f"study.{request.param}"
        if request.param == "sav":
            pyreadstat.write_sav(
                frame, path, variable_value_labels=labels, column_labels={"age": "Age, years"}
            )
        else:
            frame.to_stata(
                path, write_index=False, value_labels=labels, variable_labels={"age": "Age, years"}
            )
        return path

    return write


def test_codes_and_labels_are_both_kept(labelled):
    path = labelled(
        {
            "job": [3, 1, 2, 3, 1, 2],
            "health": [1, 2, 3, 4, 5, 3],
            "bmi": np.float32([99.9, 21, 22, 23, 24, 25]),
        },
        {
            "t": {0: "Usual care", 1: "Programme"},
            "y": {0: "Alive", 1: "Dead"},
            "job": {1: "Worker", 2: "Other", 3: "Other"},
            "health": {1: "Poor", 5: "Excellent"},
        },
    )
    study = read_study(path, ROLES, ReadOptions(missing=["99.9"]))
    assert (study.treated, study.event_value, study.labels) == ("Programme", "Dead", {"age": "Age, years"})
    assert study.data.y.tolist() == [0, 0, 1, 1, 0, 1]
    assert study.data.job.cat.categories.tolist() == ["Worker", "Other (2)", "Other (3)"]
    assert study.data.health.tolist() == [1, 2, 3, 4, 5, 3]
    assert study.data.bmi.count() == 5
    study = read_study(path, Roles("t", "y", control="1", event_value="alive"))
    assert (study.control, study.data.y.tolist()) == ("Programme", [1, 1, 0, 0, 1, 0])
    fitted = [Column("job", 0, "category", ("1", "2", "3")), Column("t", 1)]
    assert read_new_rows(path, fitted)[0].iloc[0].tolist() == ["3", 0]


def test_labels_that_speak_for_themselves_outrank_their_codes(labelled):
    study = read_study(labelled({}, {"t": {0: "Treated", 1: "Control"}, "y": {0: "Yes", 1: "No"}}), ROLES)
    assert (study.treated, study.data.t.iloc[0], study.data.y.iloc[0]) == (None, "Treated", "Yes")


@pytest.mark.parametrize("gap", ["x=99", "x=refused", "Refused"])
def test_a_labelled_code_among_numbers_is_asked_about(labelled, gap):
    path = labelled({"x": [0, 20, 99, 30, 90, 98]}, {"x": {0: "None", 98: "98 or more", 99: "Refused"}})
    with pytest.raises(InputError, match="row 3: the labelled codes '99 = Refused' may not"):
        read_study(path, ROLES)
    np.testing.assert_equal(
        read_study(path, ROLES, ReadOptions(missing=[gap])).data.x.tolist()[1:3], [20, np.nan]
    )
    assert read_study(path, Roles("t", "y", keep=["x"])).data.x.max() == 99


def test_an_outcome_with_a_third_labelled_code_is_not_taken_for_a_number(labelled):
    path = labelled({"y": [1, 2, 3, 1, 2, 2]}, {"y": {1: "Yes", 2: "No", 3: "Unsure"}})
    with pytest.raises(InputError, match="--missing y=3"):
        read_study(path, ROLES)
    outcome = read_study(path, ROLES, ReadOptions(missing=["y=3"])).data.y
    assert outcome.dropna().str.lower().tolist() == ["yes", "no", "yes", "no", "no"]


def test_parquet_keeps_long_identifiers_and_passes_over_unused_bytes(tmp_path):
    path, ids = tmp_path / "study.parquet", [2**62 + 1, 2**62 + 2, None]
    pq.write_table(pa.table({"photo": [b"\xff", b"\xfe", b"\xfd"], "id": ids, **FRAME.to_dict("list")}), path)
    study = read_study(path, Roles("t", "y", id=["id"], exclude=["photo"]))
    assert study.data.id.dropna().tolist() == [str(ids[0]), str(ids[1])]
    with pytest.raises(InputError, match="--exclude photo"):
        read_study(path, Roles("t", "y", id=["id"]))


def test_a_parquet_folder_is_one_table(tmp_path):
    frame = FRAME.assign(site=["001", "001", "002"], grade=pd.Categorical([3, 1, 3])).set_axis([7, 3, 9])
    frame.to_parquet(tmp_path / "study", partition_cols=["site"])
    data = read_study(tmp_path / "study", ROLES, ReadOptions(missing=["2020-02-01"])).data
    assert data[["site", "grade"]].to_dict("list") == {
        "site": ["001", "001", "002"],
        "grade": ["3", "1", "3"],
    }
    assert (set(data), data.seen.count()) == (set(frame), 2)


def workbook(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_the_sheet_is_found_by_its_header_or_asked_for(tmp_path):
    book, path = workbook([["Notes", "on", "the", "study"]]), tmp_path / "study.xlsx"
    for title, value in [("old", 9.0), ("first", 1.234), ("second", 5.678)]:
        sheet = book.create_sheet(title)
        sheet.append(["t", "y", "x"])
        sheet.append([1, 2, value])
    book["old"].sheet_state = "hidden"
    book.save(path)
    with pytest.raises(InputError, match=r"\['first', 'second'\] all have .* --sheet"):
        read_study(path, ROLES)
    assert read_study(path, ROLES, ReadOptions(sheet="second", decimal=",")).data.x.tolist() == [5.678]
    assert read_study(path, ROLES, ReadOptions(sheet="old")).data.x.tolist() == [9]
    book["second"].sheet_state = "hidden"
    book.save(path)
    assert read_study(path, ROLES).data.x.tolist() == [1.234]


@pytest.mark.parametrize("far_cell", [None, "same sheet", "other sheet"])
def test_merged_cells_fill_their_rows_and_far_notes_are_passed_over(tmp_path, far_cell):
    book = workbook([["t", "y", "site"], [0, 1, "North"], [1, 2.5], [0, 3, "South"], [1, 4], [1, 5]])
    book.active.merge_cells("C2:C3")
    book.active.merge_cells("C4:C5")
    if far_cell:
        (book.active if far_cell == "same sheet" else book.create_sheet())["XFD20000"] = "checked"
    book.save(tmp_path / "study.xlsx")
    data = read_study(tmp_path / "study.xlsx", ROLES).data
    assert data.y.tolist() == [1, 2.5, 3, 4, 5]
    assert data.site.dropna().tolist() == ["North", "North", "South", "South"]


def test_merged_cells_fill_their_rows_in_open_document_too(tmp_path):
    def cell(text, merge=""):
        return (
            f'<table:table-cell office:value-type="string" {merge}><text:p>{text}</text:p></table:table-cell>'
        )

    north, covered = cell("North", 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    rows = [["t", "y", cell("site")], [0, 1, north], [1, 2, covered], [0, 3, cell("South")]]
    body = "".join(f"<table:table-row>{cell(t)}{cell(y)}{site}</table:table-row>" for t, y, site in rows)
    spaces = (
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "study.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_study(tmp_path / "study.ods", ROLES).data.site.tolist() == ["North", "North", "South"]


def test_real_dates_may_lie_among_typed_ones(tmp_path):
    workbook([["t", "y", "x"], [0, 1, datetime(2020, 2, 1)], [1, 0, "03/04/2020"]]).save(tmp_path / "a.xlsx")
    study = read_study(tmp_path / "a.xlsx", ROLES, ReadOptions(date_format="%d/%m/%Y"))
    assert study.data.x.tolist() == [datetime(2020, 2, 1), datetime(2020, 4, 3)]
