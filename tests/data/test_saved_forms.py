"""A file as people save it gives the same table as the clean one."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import table_helpers
from table_helpers import saved

import ordbench

rng = np.random.default_rng(0)
N = 60
CLEAN = pd.DataFrame(
    {
        "income": rng.integers(100_000, 900_000_000, N) / 100,
        "risk": rng.choice(["None", "low", "très haut"], N),
        "ratio": np.where(np.arange(N) % 7 == 3, np.nan, rng.normal(size=N).round(2)),
        "city": rng.choice(["Köln", "Paris, FR", "Oslo"], N),
        "member": rng.random(N) < 0.5,
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D"),
    }
)
ORDER = ["None", "low", "très haut"]


def load(source, **options):
    return table_helpers.load(source, **{"target": "risk", "order": ORDER} | options)


def text(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def respelt(column, spell, **options):
    return saved(text(CLEAN.assign(**{column: CLEAN[column].map(spell)}), **options))


def german(x):
    return f"{x:,.2f}".translate(str.maketrans(",.", ".,"))


def workbook(**options):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"notes": ["about the survey"]}).to_excel(book, sheet_name="Read me")
        CLEAN.to_excel(book, sheet_name="Data", index=False, **options)
        book.sheets["Data"]["A1"] = "Risk survey" if "startrow" in options else "income"
    return "book.xlsx"


def parquet():
    CLEAN.to_parquet("table.parquet")
    return "table.parquet"


def padded():
    rows = csv.reader(io.StringIO(text()))
    return "\n".join(", ".join(f'"{c} "' if "," in c else f" {c} " for c in row) for row in rows)


FORMS = {
    "clean": lambda: saved(text()),
    "semicolons and decimal commas": lambda: saved(text(sep=";", decimal=",")),
    "semicolons and points": lambda: saved(text(sep=";")),
    "tabs": lambda: saved(text(sep="\t"), "table.tsv"),
    "quoted decimal commas": lambda: saved(text(decimal=",")),
    "thousands": lambda: respelt("income", "{:,.2f}".format),
    "german thousands": lambda: respelt("income", german, sep=";", decimal=","),
    "spaced thousands": lambda: respelt("income", lambda x: german(x).replace(".", "\u202f")),
    "currency": lambda: respelt("income", "${:,.2f}".format),
    "bom": lambda: saved(text(), encoding="utf-8-sig"),
    "utf-16": lambda: saved(text(sep="\t"), "table.txt", "utf-16"),
    "cp1252": lambda: saved(text(), encoding="cp1252"),
    "crlf": lambda: saved(text(lineterminator="\r\n")),
    "cr": lambda: saved(text(lineterminator="\r")),
    "titles": lambda: saved("Risk survey, 2020\nrisk\n\n" + text(sep=";", decimal=",")),
    "sep line": lambda: saved("sep=;\n" + text(sep=";")),
    "empty rows": lambda: saved(text().replace("\n", "\n\n,,,,,\n", 5) + "\n \n"),
    "empty columns": lambda: saved("".join(f",{line},,\n" for line in text().splitlines())),
    "trailing delimiters": lambda: saved(text().replace("\n", ",\n").replace(",\n", "\n", 1)),
    "footer": lambda: saved(text() + "\nSource: a survey\n"),
    "spaces": lambda: saved(padded()),
    "letter case": lambda: saved(text().replace("low", "LOW", 5).replace("Oslo", "oslo", 3)),
    "header case": lambda: saved(text().replace("risk", " Risk ")),
    "all quoted": lambda: saved(text(quoting=csv.QUOTE_ALL)),
    "index column": lambda: saved(CLEAN.to_csv()),
    "yes and no": lambda: respelt("member", {True: "Yes", False: "no"}),
    "day first": lambda: saved(text(date_format="%d/%m/%Y")),
    "month first": lambda: saved(text(date_format="%m/%d/%y")),
    "dotted dates": lambda: saved(text(date_format="%d.%m.%Y")),
    "month names": lambda: saved(text(date_format="%d-%b-%Y")),
    **{
        f"missing {na}": lambda na=na: saved(text(na_rep=na))
        for na in ("NA", "#N/A", "null", "-", "?")
    },
    "xlsx": workbook,
    "xlsx with a title": lambda: workbook(startrow=3, startcol=1, na_rep="n/a"),
    "parquet": parquet,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form):
    path = Path(FORMS[form]())
    before = path.read_bytes()
    table = load(path)
    days = (CLEAN.joined - pd.Timestamp("1970-01-01")).dt.days
    np.testing.assert_array_equal(
        table.X.numbers.T, [CLEAN.income, CLEAN.ratio, CLEAN.member, days]
    )
    assert table.X.codes[:, 0].tolist() == pd.factorize(CLEAN.city, sort=True)[0].tolist()
    assert table.y.tolist() == CLEAN.risk.map(ORDER.index).tolist()
    assert table.digest() == load(CLEAN).digest()
    assert path.read_bytes() == before


def small(cells, delimiter=","):
    rows = [f"{cells[i % len(cells)]}{delimiter}{ORDER[i % 2]}" for i in range(12)]
    return saved("\n".join([f"x{delimiter}risk", *rows]))


@pytest.mark.parametrize(
    ("cells", "delimiter", "option", "values"),
    [
        (['"1,234"', "17"], ",", {"decimal": "."}, [1234, 17]),
        (["1,234", "17"], ";", {"decimal": ","}, [1.234, 17]),
        (["1.234", "17"], ";", {"decimal": ","}, [1234, 17]),
        (["01/02/1970", "03/01/1970"], ",", {"dates": "mdy"}, [1, 59]),
        (["01/02/1970", "03/01/1970"], ",", {"dates": "dmy"}, [31, 2]),
    ],
)
def test_an_ambiguous_column_names_itself_and_the_option_that_settles_it(
    cells, delimiter, option, values
):
    with pytest.raises(
        ordbench.UsageError, match=f'column "x" is ambiguous.*--{next(iter(option))}'
    ):
        load(small(cells, delimiter))
    assert load(small(cells, delimiter), **option).X.numbers[:2, 0].tolist() == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "17"], [1.234, 17]),
        (["5%", "−12.5 %"], [0.05, -0.125]),
        (["(3)", "1e3"], [-3, 1e3]),
        (["3.5-", "2"], [-3.5, 2]),
    ],
)
def test_other_spellings_of_numbers(cells, values):
    assert load(small(cells)).X.numbers[:2, 0].tolist() == values


def test_one_column_settles_another():
    frame = CLEAN.assign(income=[f"{i + 1}.500" for i in range(N)])
    assert load(saved(text(frame, sep=";", decimal=","))).X.numbers[0, 0] == 1500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            text().replace(str(CLEAN.income[4]), "lots"),
            'column "income" holds numbers, but row 6 has "lots"',
        ),
        ("title\n\n" + text().replace(str(CLEAN.income[4]), "inf"), 'row 8 has "inf"'),
        (
            text().replace(f"{CLEAN.joined[9]:%F}", "2020-13-45"),
            'column "joined" holds dates, but row 11',
        ),
        (text().replace('"Paris, FR"', "Paris, FR"), "has 7 cells, but the header has 6"),
        (text(CLEAN.drop(columns="city")).replace(",True,", ',True,"', 1), "never closed"),
        (text().replace("ratio", "risk"), 'more than one column is called "risk"'),
        (text().replace(",low,", ",lwo,", 1), 'does not list: "lwo"'),
        (text(CLEAN[:0]), "no rows"),
        (
            text(CLEAN.assign(ratio=[f"{i} kg" for i in range(N)])),
            'with units, but row 2 has "0 kg"',
        ),
        ("", "empty"),
        ("\0\1\2" * 99, "not text"),
    ],
)
def test_a_faulty_file_gets_a_message_that_places_the_fault(content, message):
    with pytest.raises(ordbench.UsageError, match=message):
        load(saved(content))


def test_sheets_are_found_chosen_or_asked_about():
    with pd.ExcelWriter("two.xlsx") as book:
        CLEAN[:20].to_excel(book, sheet_name="2020", index=False)
        CLEAN.to_excel(book, sheet_name="2021", index=False)
    with pytest.raises(ordbench.UsageError, match=r"several sheets.*--sheet"):
        load("two.xlsx")
    assert len(load("two.xlsx", sheet="2020").y) == 20
    with pytest.raises(ordbench.UsageError, match="cannot read"):
        load(saved(text(), "not-really.xlsx"))


def test_columns_are_recognised_or_overridden_and_the_account_says_so():
    frame = CLEAN.assign(
        customer_id=rng.integers(0, 10**6, N),
        serial=np.arange(N) + 100,
        email=[f"user{i}@example.org" for i in range(N)],
        comment=[f"this is remark number {i % 30} here" for i in range(N)],
        zone=np.arange(N) % 3,
        same=1,
        id_score=rng.normal(size=N),
    )
    frame.loc[[2, 5], "risk"] = ["n/a", None]
    account = "\n".join(load(frame, categorical="zone", drop="ratio").account)
    counts = frame.risk.value_counts()
    for line in [
        f"58 rows; risk, lowest first: None ({counts['None']}), low ({counts['low']})",
        "customer_id: left out: an identifier",
        "serial: left out: it numbers the rows",
        "email: left out: an identifier",
        "comment: left out: free text",
        "city, zone: 3 categories",
        "same: left out: constant",
        "ratio: left out: --drop",
        "joined: date",
        "id_score: number",
        "missing target: 2 rows (2, 5)",
    ]:
        assert line in account
    assert load(frame, features="serial").X.numbers[:2].tolist() == [[100], [101]]


def test_targets():
    with pytest.raises(ordbench.UsageError, match="--order 'Köln,Oslo,\"Paris, FR\"'"):
        load(CLEAN, target="city", order=None)
    assert load(CLEAN, target="city", order='Oslo,"Paris, FR",köln').labels[1] == "Paris, FR"
    for continuous in (CLEAN, CLEAN.round({"income": 0})):
        with pytest.raises(ordbench.UsageError, match="--bins K"):
            load(continuous, target="income", order=None)
    binned = load(CLEAN, target="income", order=None, bins=4)
    assert binned.y.tolist() == pd.qcut(CLEAN.income, 4, labels=False).tolist()
    assert load(CLEAN, target="member", order=None).y.tolist() == CLEAN.member.tolist()
    ordered = CLEAN.assign(risk=pd.Categorical(CLEAN.risk, ORDER[::-1], ordered=True))
    assert load(ordered, order=None).labels == ORDER[::-1]
    numbered = saved(text(CLEAN.assign(risk=[10.0, 2.0, 1.0] * 20)))
    assert load(numbered, order=None).y[:3].tolist() == [2, 1, 0]
    assert load(numbered, order="10,2,1").y[:3].tolist() == [0, 1, 2]


def test_limits_are_refused_with_the_reason():
    wide = pd.DataFrame({"c": (np.arange(6000) % 1500).astype(str), "risk": ["low", "None"] * 3000})
    with pytest.raises(ordbench.UsageError, match="1,500 categories, and the limit is 1,000"):
        load(wide, categorical="c")
    long = pd.DataFrame({"c": np.arange(300_000) % 900, "risk": ["low", "None"] * 150_000})
    with pytest.raises(ordbench.UsageError, match="300,000 rows × 899 encoded columns"):
        load(long, categorical="c")
