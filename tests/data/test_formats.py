"""One survey gives one table in every format, and each library's habits are allowed for."""

import csv
import datetime
import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from table_helpers import account, column, load, refusal, saved, with_noise

from ordbench.data.formats import sheet

rng = np.random.default_rng(1)
N = 80
LEVELS, REGIONS = ["None", "Mild", "Very bad"], ["Nord", "Süd", "Far west"]
CODED = pd.DataFrame(
    {
        "age": np.where(np.arange(N) % 9 == 4, np.nan, rng.integers(18, 80, N)),
        "sleep": rng.normal(7, 1, N).round(2),
        "region": rng.integers(0, 3, N),
        "smokes": np.where(np.arange(N) % 8 == 1, np.nan, rng.integers(0, 2, N)),
        "pain": rng.integers(0, 3, N),
    }
)
LABELS = {
    "region": dict(enumerate(REGIONS)),
    "smokes": {0: "No", 1: "Yes"},
    "pain": dict(enumerate(LEVELS)),
}
SURVEY = CODED.assign(**{name: CODED[name].map(labels) for name, labels in LABELS.items()})


def written(method, name, **options):
    getattr(SURVEY, method)(name, **options)
    return name


def spss():
    frame = CODED.fillna({"age": 999, "smokes": 9})
    missing = {"age": [{"lo": 900, "hi": 999}], "smokes": [9]}
    pyreadstat.write_sav(frame, "t.sav", variable_value_labels=LABELS, missing_ranges=missing)
    return "t.sav"


def stata():
    frame = CODED.assign(age=CODED.age.astype(object).where(CODED.age.notna(), "a"))
    pyreadstat.write_dta(
        frame, "t.dta", variable_value_labels=LABELS, missing_user_values={"age": ["a"]}
    )
    return "t.dta"


def sas():
    pyreadstat.write_xport(SURVEY, "t.xpt")
    return "t.xpt"


def weka():
    head = "% a survey\n@RELATION s\n@ATTRIBUTE\tage NUMERIC\n@attribute sleep real\n"
    head += "@attribute region {Nord,Süd,'Far west'}\n@attribute smokes {No,Yes} % now\n"
    head += "@attribute pain {None,Mild,'Very bad'}\n@data\n"
    rows = SURVEY.to_csv(index=False, header=False, na_rep="?")
    return saved(
        head + rows.replace("Far west", "'Far west'").replace("Very bad", "'Very bad'"), "t.arff"
    )


def r_table(delimiter):
    text = SURVEY.rename(index=lambda i: f"r{i}").to_csv(
        sep=delimiter, index_label=False, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA"
    )
    return saved(text.replace('"NA"', "NA"), "t.txt")


def under_header(*rows):
    header, body = SURVEY.to_csv(index=False).split("\n", 1)
    return saved("\n".join([header, *rows, body]))


def zstandard():
    with pa.output_stream("t.csv.zst") as file:
        file.write(SURVEY.to_csv(index=False).encode())
    return "t.csv.zst"


def parquet_parts():
    Path("parts").mkdir()
    SURVEY[:30].to_parquet("parts/part-0.parquet", index=False)
    SURVEY[30:].to_parquet("parts/part-1.parquet", index=False)
    Path("parts/_SUCCESS").touch()
    return "parts"


QUESTIONS = "How old are you?,Hours of sleep?,Where do you live?,Do you smoke?,How bad is it?"
FORMATS = {
    "csv": lambda: saved(SURVEY),
    "xlsx": lambda: written("to_excel", "t.xlsx", index=False),
    "parquet": lambda: written("to_parquet", "t.parquet"),
    "parquet folder": parquet_parts,
    "spss": spss,
    "stata": stata,
    "sas": sas,
    "arff": weka,
    "spaces": lambda: written("to_csv", "t.dat", sep=" ", index=False, na_rep="NA"),
    "aligned": lambda: saved(
        SURVEY.map(lambda x: f'"{x}"' if " " in str(x) else x).to_string(index=False), "t.txt"
    ),
    **{f"R, with {each!r}": lambda each=each: r_table(each) for each in " \t,"},
    **{
        each: lambda each=each: written("to_csv", f"t.csv.{each}", index=False)
        for each in ("gz", "bz2", "xz", "zip")
    },
    "zst": zstandard,
    "qualtrics": lambda: under_header(QUESTIONS, ",".join(['"{""ImportId"":""Q""}"'] * 5)),
    "qualtrics, in two rows": lambda: under_header(QUESTIONS),
    "surveymonkey": lambda: under_header(
        "Open-Ended Response,Open-Ended Response,Response,Response,Response"
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_one_survey_gives_one_table(name):
    table = load(FORMATS[name](), "pain", order=LEVELS)
    assert table.y.tolist() == CODED.pain.tolist()
    np.testing.assert_array_equal(table.X.numbers, CODED[["age", "sleep", "smokes"]])
    assert column(table, "region") == SURVEY.region.tolist()
    assert table.digest() == load(SURVEY, "pain", order=LEVELS).digest()


@pytest.mark.parametrize("write", [spss, stata])
def test_value_labels_order_the_target(write):
    assert load(write(), "pain").labels == LEVELS


def test_labels_that_were_coded_by_the_alphabet_are_pointed_out():
    labels = {"y": {1: "high", 2: "low", 3: "medium"}}
    pyreadstat.write_dta(with_noise(), "t.dta", variable_value_labels=labels)
    assert "follow the alphabet" in account(load("t.dta"))
    assert load("t.dta", order="low,medium,high").y.tolist() == ((with_noise().y + 1) % 3).tolist()


def test_arff_with_dates_strings_and_sparse_rows():
    head = '@relation r\n@attribute "on day" date "yyyy-MM-dd"\n'
    head += "@attribute s string\n@attribute y {1,2}\n@data\n"
    table = load(
        saved(
            head + "".join(f"1970-01-{i + 10},w{i % 3},{i % 2 + 1}\n" for i in range(12)), "t.arff"
        )
    )
    assert column(table, "on day").tolist() == list(range(9, 21))
    head = "@relation r\n@attribute a real\n@attribute y {0,1}\n@data\n"
    assert column(load(saved(head + "{0 2.5,1 1}\n{1 1}\n{0 3}\n" * 4, "s.arff")), "a")[
        :3
    ].tolist() == [2.5, 0, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.rds", b"\x1f\x8b", "R data"),
        ("t.json", b"[]", "JSON"),
        ("t.tar.gz", gzip.compress(b"x", mtime=0), "an archive"),
        ("t.csv", b"PK\x03\x04", "an Excel workbook or a ZIP"),
        ("t.csv.gz", b"a,y\n", "cannot unpack"),
        ("t.sav", b"a,y\n", "SPSS"),
        ("t.arff", b"a,y\n", "ARFF"),
        ("t.xlsx", b"", "it is empty"),
    ],
)
def test_what_is_not_read_is_named(name, content, message):
    Path(name).write_bytes(content)
    assert message in refusal(name)


def test_the_size_limit_holds_after_unpacking(monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 10_000)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10_000))
    assert "larger than the limit" in refusal("t.csv.gz")


def test_parquet_does_not_guess_an_order_that_it_lost():
    frame = with_noise(y=[10, 20, 30], site=[7, 8])
    frame.astype({"y": pd.CategoricalDtype([30, 10, 20], True), "site": "category"}).to_parquet(
        "t.parquet"
    )
    assert "--order 10,20,30" in refusal("t.parquet")
    table = load("t.parquet", order="30,10,20")
    assert table.y[:3].tolist() == [1, 2, 0]
    assert column(table, "site")[:2] == ["7", "8"]


def test_a_named_index_is_a_column():
    frame = with_noise(dose=[1.5, 2.5, 4, 8])
    frame.set_index("dose").to_parquet("t.parquet")
    assert load("t.parquet").column_names == ["dose", "noise"]
    assert load(frame.set_index("dose")).column_names == ["noise"]
    assert load(frame.set_index("dose"), group="dose").groups[:5].tolist() == [0, 1, 2, 3, 0]
    assert load(frame.set_index("y")).y.tolist() == (frame.y - 1).tolist()


def test_a_parquet_folder_divided_by_a_column():
    frame = with_noise(year=[2020, 2021])
    frame.to_parquet("by year", partition_cols=["year"])
    assert column(load("by year"), "year").tolist() == sorted(frame.year)


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    return book


def test_merged_cells_hold_their_value_in_every_row():
    rows = [["A title"], ["x", "Answers", None], [None, "z", "y"]]
    rows += [[i / 2, i % 7, i // 10 % 3 if i % 10 == 0 else None] for i in range(120)] + [
        ["A note"]
    ]
    merged = [
        "A1:C1",
        "A2:A3",
        "B2:C2",
        *(f"C{i}:C{i + 9}" for i in range(4, 124, 10)),
        "A124:C124",
    ]
    workbook(rows, merged)
    table = load("t.xlsx")
    assert table.column_names == ["x", "z"]
    assert table.y.tolist() == [i // 10 % 3 for i in range(120)]


def test_merged_cells_of_an_opendocument_sheet():
    def cell(value, more=""):
        kind = (
            'office:value-type="string"'
            if isinstance(value, str)
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {kind} {more}><text:p>{value}</text:p></table:table-cell>"

    rows = [cell("x") + cell("y")] + [
        cell(i / 2)
        + (
            "<table:covered-table-cell/>"
            if i % 4
            else cell(i // 4, 'table:number-rows-spanned="4"')
        )
        for i in range(12)
    ]
    spaces = " ".join(
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"'
        for x in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert load("t.ods").y.tolist() == [i // 4 for i in range(12)]


def test_times_and_errors_are_read_alike_in_a_workbook_and_in_csv():
    rows = [[datetime.time(i // 4, i, 30), "#REF!" if i == 3 else i / 2, i % 3] for i in range(40)]
    workbook([["at", "x", "y"], *rows])
    book, text = load("t.xlsx"), load(saved(pd.DataFrame(rows, columns=["at", "x", "y"])))
    assert column(book, "at")[5] == 3600 + 5 * 60 + 30
    assert (book.digest(), book.account) == (text.digest(), text.account)
    assert '"#REF!" (1 in x)' in account(book)


def test_a_hidden_sheet_is_read_only_by_name():
    book = workbook([["x", "y"], *([i / 2, i % 2] for i in range(12))])
    old = book.copy_worksheet(book.active)
    old.title, old.sheet_state = "old", "hidden"
    old.delete_rows(2, 2)
    book.save("t.xlsx")
    assert (len(load("t.xlsx").y), len(load("t.xlsx", sheet="old").y)) == (12, 10)
    workbook([])
    assert "it is empty" in refusal("t.xlsx")


@pytest.mark.parametrize("row", [10, 110])
def test_hexadecimal_is_no_number_in_any_row(row):
    frame = pd.DataFrame(
        {"x": ["0x1F" if i == row else i % 17 for i in range(150)], "y": [0, 1] * 75}
    )
    assert f'row {row + 2} has "0x1F"' in refusal(saved(frame))


@pytest.mark.parametrize(
    ("rows", "target"),
    [
        (["5,red,2", "6,blue,1", "7,red,3", "8,blue,2"], "2"),
        (["5,red,low", "6,blue,high", "7,red,high"], "low"),
        (["big,red,low", "small,blue,high", "big,blue,high"], "3"),
        (["999,4.5,3", "20,1.5,1", "30,5.5,2", "40,2.5,3"], "3"),
        (["1,2,3", "2,1,1", "3,3,2"], "3"),
    ],
)
def test_a_first_row_of_data_is_never_taken_for_names(rows, target):
    path = saved("\n".join(rows[:1] + rows[1:] * 10 + rows[:1] * (rows[0][:3] != "999")))
    assert "--no-header" in refusal(path, target)


def test_a_value_is_never_taken_for_the_targets_name():
    assert 'unknown column "2"' in refusal(saved(with_noise()), "2")
    assert 'unknown column "low"' in refusal(saved(with_noise(y=["low", "high"])), "low")


@pytest.mark.parametrize("names", [["0", "1"], ["2019", "2020"], ["1990", "2020"]])
def test_numbers_can_be_names(names):
    assert len(load(saved(with_noise().set_axis(names, axis=1)), names[1]).y) == 120


def test_a_part_of_a_surveymonkey_question_can_be_the_target():
    rows = "".join(
        f"{i + 5000},{'Tea' * (i % 2)},{'Milk' * (i % 3 == 0)},{i % 5},{i % 4}\n" for i in range(40)
    )
    table = load(saved("Respondent ID,Drinks,,Rate,\n,Tea,Milk,Room,Food\n" + rows), "Rate: Food")
    assert table.column_names == ["Drinks: Tea", "Drinks: Milk", "Rate: Room"]
    assert len(table.y) == 40
