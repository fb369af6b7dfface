"""Parses plugin specs, such as `ovr,latent[n_features=[2,20],coef=(-1,1)]`."""

import ast
import itertools
import math
import re
from typing import Any, NamedTuple

from ordbench.exceptions import UsageError

MAX_GRID = 1_000
TOKEN = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\[\](),=]|[^\[\](),="']+)\s*""")
WORDS = {"true": True, "false": False, "None": None, "True": True, "False": False}
CLOSING = {"[": "]", "(": ")"}


class Spec(NamedTuple):
    name: str
    params: dict[str, Any]

    @property
    def label(self) -> str:
        """The spec as text, which parses back to the same spec."""
        inside = ",".join(f"{key}={_show(value)}" for key, value in self.params.items())
        return f"{self.name}[{inside}]" if inside else self.name

    @property
    def identity(self) -> str:
        """The same for two specs that differ only in the order of their parameters."""
        return Spec(self.name, dict(sorted(self.params.items()))).label


def _show(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({','.join(map(_show, value))})"
    if isinstance(value, str) and re.fullmatch(r"[\w.+-]+", value) and _scalar(value) == value:
        return value
    return repr(value)


def _scalar(token: str) -> Any:
    if token[0] in "\"'":
        return ast.literal_eval(token)
    for number in (int, float) if token != "nan" else ():
        try:
            return number(token)
        except ValueError:
            continue
    return WORDS.get(token, token)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        if TOKEN.sub("", text).strip():
            raise self.error("a quote is never closed")
        self.tokens = [token.strip() for token in reversed(TOKEN.findall(text)) if token.strip()]

    def error(self, why: str) -> UsageError:
        return UsageError(
            f'cannot read the plugin spec "{self.text}": {why}; write name[key=value,key=[a,b]]'
        )

    def accept(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.error(f'expected "{token}" {self.position()}')

    def position(self) -> str:
        return f'before "{self.tokens[-1]}"' if self.tokens else "at the end"

    def word(self) -> str:
        if not self.tokens or self.tokens[-1] in "[](),=":
            raise self.error(f"expected a name or a value {self.position()}")
        return self.tokens.pop()

    def more(self, closing: str) -> bool:
        """Step over the comma or bracket that follows an item."""
        if self.accept(","):
            return not self.accept(closing)
        self.expect(closing)
        return False

    def value(self, nested: bool = False) -> Any:
        for opening, closing in CLOSING.items():
            if self.accept(opening):
                items = [self.value(nested=True)]
                while self.more(closing):
                    items.append(self.value(nested=True))
                return items if opening == "[" and not nested else tuple(items)
        return _scalar(self.word())

    def grid(self) -> list[Spec]:
        name, choices = self.word(), {}
        more = self.accept("[") and not self.accept("]")
        while more:
            key = self.word()
            if key in choices:
                raise self.error(f"{key} is given twice")
            self.expect("=")
            value = self.value()
            choices[key] = value if isinstance(value, list) else [value]
            more = self.more("]")
        size = math.prod(map(len, choices.values()))
        if size > MAX_GRID:
            raise UsageError(f"the grid for {name} has {size:,} points; the limit is {MAX_GRID:,}")
        points = itertools.product(*choices.values())
        return [Spec(name, dict(zip(choices, point, strict=True))) for point in points]


def parse_specs(text: str) -> list[Spec]:
    """Split comma-separated specs, and expand each list into a grid."""
    parser = _Parser(text)
    specs = parser.grid()
    while parser.tokens:
        parser.expect(",")
        specs += parser.grid() if parser.tokens else []
    return specs
