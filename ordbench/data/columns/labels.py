"""What the words in a column say: yes or no, a place on a scale, or no answer."""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ordbench._arrays import Array
from ordbench.data.cells import Cells, fold, text_cells, tidy

MAX_OFFERED = 100  # words in a line to paste
YES_NO = {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0}
TRUE_FALSE = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
BOOLEANS = YES_NO | TRUE_FALSE
NO_ANSWER = re.compile(
    r"(don'?t|do not|doesn'?t) know|\bdk\b|refus|declined|no (answer|response)|missing|unknown"
    r"|not (asked|answered|applicable|ascertained|stated|recorded)|inapplicable|prefer not"
    r"|can'?t (say|choose)|skipped|\bn/a\b"
)
# These are answers in the middle of a scale, but not past its end.
NO_VIEW = re.compile(
    r"no (opinion|view|idea|comment|preference|basis)|not (sure|certain|relevant|rated|assessed)"
    r"|unsure|uncertain|undecided|(can ?not|can'?t|unable to|hard to) (say|tell|judge|rate|assess"
    r"|remember|recall|decide)|(do(es)? not|do(es)?n'?t) (apply|remember|recall)|^\W*\d*\W*other$"
)
SYMBOL = re.compile(r"(?:([a-z])/?\1+ ?)+")  # genotypes and credit ratings: aa, a/a, aabb, bbb
# "3 - Fair", "3. Fair", "3 (fair)", "(3) Fair", "3 = Fair": the number is the label's code.
CODED = re.compile(r"[(\[]?([-+]?\d+) ?(?:[-–—.:=)\]_]+ ?|[(\[])(?=[^\d\s.,]).+")
LEADING = re.compile(r"([-+]?\d+(?:\.\d+)?)(?![\d,.])(.*)")
RANGE_WORDS = re.compile(r"[\d.+–—-]|\b(to|or|and|more|over|above|plus|less|fewer|under)\b|s\b")
PERIODS = re.compile(r"\b(second|minute|hour|day|week|month|year)s?\b|/|\b(per|a)\b")


def categories_in(cells: Cells) -> tuple[list[str], Array]:
    """Give the categories, sorted, and each row's code, or -1 where it has none.

    Spacing and a final full stop do not tell categories apart. Nor does case, but for symbols
    such as AA, Aa and aa.
    """
    texts, places = cells.distinct
    folded = [fold(text) for text in texts]
    symbols = {tidy(text) for text, key in zip(texts, folded, strict=True) if SYMBOL.fullmatch(key)}
    if len(set(map(fold, symbols))) < len(symbols):
        folded = [tidy(text) for text in texts]
    known = set(folded) - {""}
    folded = [text[:-1] if text[-1:] == "." and text[:-1] in known else text for text in folded]
    spelling = dict(zip(reversed(folded), reversed(texts), strict=True))
    names = sorted(set(folded) - {""})
    code = {name: i for i, name in enumerate(names)}
    codes = np.array([code.get(text, -1) for text in folded], np.int32)[places]
    return [tidy(spelling[name]) for name in names], codes


def truth_values(names: Iterable[str]) -> list[float] | None:
    """Read categories as 1 and 0. None unless they are yes and no, or true and false."""
    words = [fold(name) for name in names]
    # Letters such as F, N and T stand for much else, unless they come as Y and N, or T and F.
    spelt_out = all(word in BOOLEANS and len(word) > 1 for word in words)
    if spelt_out or set(words) <= YES_NO.keys() or set(words) <= TRUE_FALSE.keys():
        return [BOOLEANS[word] for word in words]
    return None


def code_of(label: str) -> float | None:
    """Give the number in a label such as "5 (great)" or "5"."""
    text = fold(label).replace("−", "-")
    match = CODED.fullmatch(text) or re.fullmatch(r"([-+]?\d+)(?:\.0*)?", text)
    return float(match[1]) if match else None


def leading_numbers(labels: Sequence[str]) -> list[float] | None:
    """Give the number that each label starts with, if these numbers order the labels.

    They do for codes ("1 - Poor", "1 Poor") and for amounts in one unit ("0", "1-2", "3+"), but
    not for "2 days" and "1 week".
    """
    numbers = [code_of(label) for label in labels]
    if None in numbers:
        matches = [LEADING.fullmatch(fold(label).replace("−", "-")) for label in labels]
        if not all(matches):
            return None
        numbers = [float(match[1]) for match in matches if match]
        rests = [match[2] for match in matches if match]
        units = {tidy(RANGE_WORDS.sub("", rest)) for rest in rests} - {""}
        in_a_run = (np.diff(np.sort(np.array(numbers))) == 1).all()
        are_codes = in_a_run and not any(PERIODS.search(rest) or rest[:1].strip() for rest in rests)
        if len(units) > 1 and not are_codes:
            return None
    known = [number for number in numbers if number is not None]
    return known if len(set(known)) == len(labels) else None


def with_labels(cells: Cells) -> Cells:
    """Put value labels in place of the codes, if every code has one."""
    if not cells.labels:
        return cells
    texts, places = cells.distinct
    known = {"", *cells.labels, *map(fold, cells.labels.values())}
    if not known.issuperset(map(fold, texts)):
        return cells
    labelled = text_cells([cells.labels.get(fold(text), text) for text in texts], places)
    return replace(cells, text=labelled.text, numbers=None)


def pasteable(option: str, words: Sequence[str]) -> str:
    """Write an option and its list as a shell takes them."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(tidy, words[:MAX_OFFERED]))
    text = line.getvalue()
    quoted = f'"{text}"' if "'" in text and not re.search(r'["$`\\!]', text) else shlex.quote(text)
    return f"{option}{'=' if text.startswith('-') else ' '}{quoted}"
