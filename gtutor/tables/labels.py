"""From the text of a column to labels: yes or no, classes, or numbers."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from gtutor.task import Kind

MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", "?", "#n/a"}
MISSING |= {"nt", "n.t.", "not tested", "not determined"}
_PAIRS = "false true,no yes,inactive active,negative positive,n y,f t,neg pos,falsch wahr,faux vrai"
WORDS = {word: float(i) for pair in _PAIRS.split(",") for i, word in enumerate(pair.split())}
MAX_CLASSES = 100

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_GROUPS = r"[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}}){1}"  # thousands, set apart by a mark
_BOUND = re.compile(r"([<>]=?|[≤≥~≈])\s*")
_WITH_MORE = re.compile(r"\(?[-+]?\d+([.,]\d+)?(\)|-| \S.*|±.*|[nuµμm]M)")  # as in 10 nM, or (6.2)


class Labels(NamedTuple):
    kind: Kind
    values: list[float]  # NaN where missing
    classes: tuple[str, ...] = ()  # what 0, 1, ... stand for, unless that goes without saying
    notes: tuple[str, ...] = ()


def _tidy(cell: str) -> str:
    cell = cell.replace("−", "-").removeprefix("'").removeprefix("=").removesuffix("%").strip()
    return re.sub(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}\b)", "", cell)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_tidy(cell)))


def _is_amount(cell: str) -> bool:
    return is_number(_BOUND.sub("", cell)) or bool(_WITH_MORE.fullmatch(cell))


def could_be_labels(cells: Sequence[str]) -> bool:
    """Mostly numbers or yes-or-no words, or else a few words that come again and again."""
    known = [cell for cell in cells if cell.casefold() not in MISSING]
    if any("+" in cell for cell in known):  # then a dash is a class, and no gap
        known += [cell for cell in cells if cell in ("-", "–")]
    plain = sum(cell.casefold() in WORDS or _is_amount(cell) for cell in known)
    return 2 * plain > len(known) or 2 <= len(set(map(str.casefold, known))) <= min(
        20, 0.75 * len(known)
    )


def read_labels(
    where: str,
    lines: Sequence[int],
    cells: Sequence[str],
    kind: Kind | None,
    decimal: str | None,
    censored: str | None,
) -> Labels:
    """`where` names the file and the column, for messages."""
    known = {
        line: cell
        for line, cell in zip(lines, cells, strict=True)
        if cell.casefold() not in MISSING
    }
    if not known:
        raise ValueError(f"{where} is empty. Choose another with --target (targets= in Python).")
    amounts = {cell for cell in known.values() if _is_amount(cell)}
    words = {cell.casefold() for cell in known.values() if cell not in amounts}
    mostly_words = 2 * sum(c in amounts or c.casefold() in WORDS for c in known.values()) <= len(
        known
    )
    other_word = len(words) == 2 and not amounts and not words <= WORDS.keys()  # active and decoy
    as_classes = other_word or (mostly_words and len(amounts) < 2 and not censored)
    if kind == "multiclass" or (kind != "regression" and as_classes):
        return _classes(where, cells, kind)
    if kind is None and not amounts and words & WORDS.keys() and words - WORDS.keys():
        line, cell = next((n, c) for n, c in known.items() if c.casefold() in words - WORDS.keys())
        if censored is None:
            raise ValueError(
                f"{where} has {cell[:40]!r} on line {line}, among yes-or-no labels. Treat such "
                f"cells as gaps with --censored missing, or as classes of their own with "
                f"--kind multiclass (censored= and kind= in Python)."
            )
    numbers, notes = _numbers(where, known, decimal, censored)
    values = [numbers.get(line, math.nan) for line in lines]
    levels = sorted(set(numbers.values()))
    if kind == "regression" or not levels:
        return Labels("regression", values, (), notes)
    if set(levels) <= {0, 1}:
        return Labels("binary", values, (), notes)
    steps = levels[0] in (-1, 0, 1) and (
        levels == [-1, 1] or levels == [levels[0] + i for i in range(len(levels))]
    )
    if kind == "binary" or (steps and 2 <= len(levels) <= min(10, len(numbers) / 2)):
        found = _classes(where, ["" if math.isnan(x) else f"{x:g}" for x in values], kind)
        other = f"{where} is read as classes. If they are amounts, add --kind regression."
        notes += found.notes
        return found._replace(notes=notes if kind else (*notes, other))
    return Labels("regression", values, (), notes)


def _classes(where: str, cells: Sequence[str], kind: Kind | None) -> Labels:
    keys = [" ".join(re.sub("[−–]", "-", cell).casefold().split()) for cell in cells]
    keys = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", key) for key in keys]
    gaps = MISSING - {"none", "-" if any("+" in key for key in keys) else "none"}  # can be classes
    spelling = {
        k: cell for k, cell in reversed(list(zip(keys, cells, strict=True))) if k not in gaps
    }

    def rank(key: str) -> tuple[float, bool, str]:
        if re.fullmatch(r"-?\d+", key) or len(spelling) > 2:
            return float(key) if re.fullmatch(r"-?\d+", key) else 0, key != "-", key
        denies = WORDS.get(key) == 0 or re.fullmatch(r"(no[nt]?[ _-]|non).*|.*-|decoy", key)
        return WORDS.get(key, 0), not denies, key

    if len(names := sorted(spelling, key=rank)) < 2:
        raise ValueError(f"{where} has only one value. Empty cells are gaps, so write in each no.")
    mostly_unique = kind is None and len(names) > max(10, len(cells) / 2)
    if mostly_unique or len(names) > (2 if kind == "binary" else MAX_CLASSES):
        raise ValueError(
            f"{where} has {len(names):,} different values, such as {names[0][:40]!r}: too many "
            f"for classes. Choose another column with --target (targets= in Python)."
        )
    number = {name: float(i) for i, name in enumerate(names)}
    values = [number.get(k, math.nan) for k in keys]
    shown = tuple(spelling[name] for name in names)
    if len(names) == 2 and kind != "multiclass":
        return Labels(
            "binary", values, shown, (f"{where}: {shown[0]!r} is 0, and {shown[1]!r} is 1.",)
        )
    return Labels("multiclass", values, shown)


def _numbers(
    where: str, known: dict[int, str], decimal: str | None, censored: str | None
) -> tuple[dict[int, float], tuple[str, ...]]:
    texts = {n: _tidy(_BOUND.sub("", c) if censored == "bound" else c) for n, c in known.items()}
    marks = {_decimal_mark(text) for text in set(texts.values()) if _NUMBER.fullmatch(text)}
    # Among amounts, "inactive" is no 0: that would be the most potent of concentrations.
    words = (
        WORDS
        if all(re.fullmatch(r"[01]([.,]0*)?", t) for t in texts.values() if is_number(t))
        else {}
    )
    numbers = {}
    odd = []
    for line, text in texts.items():
        if (value := words.get(text.casefold())) is None and _NUMBER.fullmatch(text):
            mark = decimal or _decimal_mark(text)
            if mark in (",?", ".?"):
                # 1,234 has a decimal comma beside 0,5. And 1.234 has a decimal point, except there.
                sure = {",?": "," in marks and "." not in marks, ".?": "," not in marks}[mark]
                if not sure:
                    raise ValueError(
                        f"{where} has {known[line]!r} on line {line}, which could mean "
                        f"{text.replace(',', '.')} or {re.sub('[.,]', '', text)}. Give the decimal "
                        f"mark with --decimal . or --decimal , (decimal= in Python)."
                    )
            value = _value(text, mark[0])
        if value is not None and abs(value) < 1e15:  # its square must fit into a float32
            numbers[line] = value
        elif censored:
            odd.append(line)
        else:
            bound = ", or as the bound itself with --censored bound" if _BOUND.match(text) else ""
            raise ValueError(
                f"{where} has {known[line][:40]!r} on line {line}, which is no usable number. "
                f"Treat such cells as gaps with --censored missing{bound} (censored= in Python)."
            )
    note = f"{where} has no usable label on {list_lines(odd)}."
    mixed = len({known[line].endswith("%") for line in numbers}) > 1
    percent = f"{where}: only some cells have a %, and 45% is read as 45. Check that they agree."
    notes = []
    if odd:
        notes.append(note)
    if mixed:
        notes.append(percent)
    return numbers, tuple(notes)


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
