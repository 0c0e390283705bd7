"""From the cells of a column to numbers, as people write them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gtutor.task import USUAL_METRIC, Kind

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", "?", "#n/a"}
MISSING |= {"nt", "n.t.", "not tested", "not determined"}
_PAIRS = "false true,no yes,inactive active,negative positive,n y,f t,neg pos,falsch wahr,faux vrai"
WORDS = {word: float(i) for pair in _PAIRS.split(",") for i, word in enumerate(pair.split())}
PLAIN = {0xFEE0 + code: code for code in range(33, 127)} | {ord("−"): ord("-")}  # from full width

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_GROUPS = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}}){1}"  # thousands, set apart by a mark
_BOUND = re.compile(r"([<>][<>=]?|[≤≥~≈])\s*")
_WITH_MORE = re.compile(r"\(?[-+]?\d+([.,]\d+)?(\)|-| \S.*|±.*|[nuµμm]M)")  # as in 10 nM, or (6.2)


class Column(NamedTuple):
    where: str  # names the file and the column, for messages
    lines: Sequence[int]
    cells: Sequence[str]

    def has(self, i: int) -> str:
        return f"{self.where} has {self.cells[i][:40]!r} on line {self.lines[i]}"


class Style(NamedTuple):
    """How to read labels. All but the last are `read_molecules`'s options."""

    kind: Kind | None
    decimal: str | None
    censored: str | None
    unit: str | None
    type: str | None
    log: bool
    likely_decimal: str | None  # going by the rest of the file


def likely_decimal(delimiter: str, cells: Iterable[str]) -> str | None:
    """The decimal mark that a file's delimiter and its first cells suggest, if they do."""
    if delimiter == ",":
        return "."
    return "," if any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", cell) for cell in cells) else None


def check_choices(kind: Kind | None, decimal: str | None, censored: str | None, log: bool) -> None:
    allowed = {"kind": tuple(USUAL_METRIC), "decimal": (".", ","), "censored": ("missing", "bound")}
    for (option, choices), given in zip(allowed.items(), (kind, decimal, censored), strict=True):
        if given is not None and given not in choices:
            raise ValueError(f"{option} must be {' or '.join(map(repr, choices))}, not {given!r}.")
    if log and kind not in (None, "regression"):
        raise ValueError(f"A logarithm is for numbers, not for {kind} labels. Leave out --log.")


def _tidy(cell: str) -> str:
    cell = cell.translate(PLAIN).removeprefix("'").removeprefix("=").removesuffix("%").strip()
    return re.sub(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}\b)", "", cell)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_tidy(cell)))


def is_amount(cell: str) -> bool:
    return is_number(_BOUND.sub("", cell)) or bool(_WITH_MORE.fullmatch(cell))


def read_numbers(column: Column, known: dict[int, str], style: Style) -> dict[int, float]:
    """From the `known` cells, by their places, to numbers. With `censored`, some may get none."""
    as_bound = style.censored == "bound"
    texts = {i: _tidy(_BOUND.sub("", cell) if as_bound else cell) for i, cell in known.items()}
    numerals = set(filter(_NUMBER.fullmatch, texts.values()))
    doubtful = _doubtful_marks(numerals, style.likely_decimal)
    # Among amounts, "inactive" is no 0: that would be the most potent of concentrations.
    words = WORDS if all(re.fullmatch(r"[01]([.,]0*)?", text) for text in numerals) else {}
    numbers = {}
    for i, text in texts.items():
        if (value := words.get(text.casefold())) is None and text in numerals:
            mark = style.decimal or _decimal_mark(text)
            if mark in doubtful:
                raise ValueError(
                    f"{column.has(i)}, which could mean {text.replace(',', '.')} or "
                    f"{re.sub('[.,]', '', text)}. Give the decimal mark with --decimal . or "
                    f"--decimal , (decimal= in Python)."
                )
            value = _value(text, mark[0])
        if value is None or abs(value) >= 1e15:  # its square must fit into a float32
            fault = "is no usable number"
        elif style.log and value < 1e-30:
            fault = "has no logarithm. If it is a logarithm already, leave out --log"
        else:
            numbers[i] = value
        if i not in numbers and not style.censored:
            bound = ", or as the bound itself with --censored bound" if _BOUND.match(text) else ""
            raise ValueError(
                f"{column.has(i)}, which {fault}. Treat such cells as gaps with --censored "
                f"missing{bound} (censored= in Python)."
            )
    bare = [i for i, x in numbers.items() if not known[i].endswith("%") and 0 < x <= 1]
    if bare and any(known[i].endswith("%") for i in numbers):
        raise ValueError(
            f"{column.has(bare[0])}, and a % in other cells, so that could be a percentage or a "
            f"fraction. Write a % in every cell, or in none."
        )
    return numbers


def _doubtful_marks(texts: set[str], likely: str | None) -> set[str]:
    """Those of ",?" and ".?" that the column's other numbers leave open."""
    marks = set(map(_decimal_mark, texts))
    doubtful = set()
    if "," not in marks or "." in marks:  # 1,234 has a decimal comma only beside 0,5
        doubtful.add(",?")
    # 1.234 has a decimal point, unless there is a sign of thousands and none of such a point.
    round_numbers = all(text.endswith("0") for text in texts if _decimal_mark(text) == ".?")
    signs = likely == "," or (likely is None and ("_" in marks or round_numbers))
    if "," in marks or (signs and "." not in marks):
        doubtful.add(".?")
    return doubtful


def _decimal_mark(text: str) -> str:
    """ "." or ",", and with a ? if that mark may as well set the thousands apart. "_" for none."""
    for mark, other in (".,", ",."):
        if re.fullmatch(_GROUPS.format(mark, ""), text):
            return f"{mark}?"
        if re.fullmatch(_GROUPS.format(mark, "{2,}"), text):
            return other
    return ([c for c in text if c in ".,"] or ["_"])[-1]


def _value(text: str, mark: str) -> float | None:
    other = "." if mark == "," else ","
    whole, _, fraction = text.partition(mark)
    if other in whole and not re.fullmatch(_GROUPS.format(other, "+"), whole):
        return None
    try:
        return float(whole.replace(other, "") + (f".{fraction}" if mark in text else ""))
    except ValueError:
        return None


def list_lines(lines: Sequence[int]) -> str:
    more = f" and {len(lines) - 20:,} more" if len(lines) > 20 else ""
    return f"{'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines[:20]))}{more}"
