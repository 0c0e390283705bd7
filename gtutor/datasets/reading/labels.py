"""From the text of a column to labels: yes or no, classes, or numbers."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gtutor.datasets.reading.numbers import (
    MISSING,
    WORDS,
    Style,
    is_amount,
    list_lines,
    read_numbers,
)
from gtutor.task import Kind

MAX_CLASSES = 100
_DENIES = re.compile(r"(no[nt]?[ _-]|non).*|.*-|decoy")


class Labels(NamedTuple):
    kind: Kind
    values: list[float]  # NaN where missing
    classes: tuple[str, ...] = ()  # what 0, 1, ... stand for, unless that goes without saying
    notes: tuple[str, ...] = ()
    unit: str = ""


def gaps_among(cells: Sequence[str], kind: Kind | None = None) -> set[str]:
    """What stands for a gap in this column, in lower case. Some of MISSING can be classes."""
    keys = {re.sub("[−–]", "-", cell).casefold() for cell in set(cells)}
    others = keys - MISSING
    if kind == "regression" or not others or any(map(is_amount, others)):
        return MISSING
    gaps = set(MISSING)
    if any("+" in key for key in others):
        gaps -= {"-", "–"}
    if not others <= WORDS.keys():
        gaps -= {"none"}
    for code in ("nt", "nd", "na"):  # "not toxic" beside T or HT, and not "not tested"
        if all(len(key) <= 2 and key.endswith(code[1]) for key in others):
            gaps -= {code}
    if kind == "binary" and len(keys - gaps) == 1 and len(words := keys & gaps - {""}) == 1:
        gaps -= words  # it was said to have two classes, and there is no other second one
    return gaps


def could_be_labels(cells: Sequence[str], kind: Kind | None) -> bool:
    """Mostly numbers or yes-or-no words, or else a few words that come again and again."""
    gaps = gaps_among(cells, kind)
    known = [cell.casefold() if not is_amount(cell) else cell for cell in cells]
    known = [cell for cell in known if cell not in gaps]
    if 2 * sum(cell in WORDS or is_amount(cell) for cell in known) > len(known):
        return True
    return 2 <= len(set(known)) <= min(20, 0.75 * len(known))


def read_labels(
    where: str,
    lines: Sequence[int],
    cells: Sequence[str],
    kind: Kind | None,
    style: Style,
) -> Labels:
    """`where` names the file and the column, for messages."""
    censored = style.censored
    gaps = gaps_among(cells, kind)
    pairs = zip(lines, cells, strict=True)
    known = {line: cell for line, cell in pairs if cell.casefold() not in gaps}
    if not known:
        raise ValueError(f"{where} is empty. Choose another with --target (targets= in Python).")
    amounts = {cell for cell in known.values() if is_amount(cell)}
    words = {cell.casefold() for cell in known.values() if cell not in amounts}
    mostly_words = 2 * sum(c in amounts or c.casefold() in WORDS for c in known.values()) <= len(
        known
    )
    other_word = len(words) == 2 and not amounts and not words <= WORDS.keys()  # active and decoy
    as_classes = other_word or (mostly_words and len(amounts) < (1 if censored else 2))
    if kind == "multiclass" or (kind != "regression" and as_classes):
        return _classes(where, _without_doubtful(where, lines, cells, gaps, kind, censored), kind)
    if kind is None and not amounts and words & WORDS.keys() and words - WORDS.keys():
        line, cell = next((n, c) for n, c in known.items() if c.casefold() in words - WORDS.keys())
        if censored is None:
            raise ValueError(
                f"{where} has {cell[:40]!r} on line {line}, among yes-or-no labels. Treat such "
                f"cells as gaps with --censored missing, or as classes of their own with "
                f"--kind multiclass (censored= and kind= in Python)."
            )
    numbers, notes = read_numbers(where, known, style)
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


def _without_doubtful(
    where: str,
    lines: Sequence[int],
    cells: Sequence[str],
    gaps: set[str],
    kind: Kind | None,
    censored: str | None,
) -> list[str]:
    """A word that may be a class, or else a slip or a gap, is left for an option to settle."""
    keys = list(map(class_key, cells))
    initials = {word[0] for key in set(keys) - gaps for word in key.split()}
    for code in {"nt", "nd"} & gaps & set(keys):  # "not tested", or beside toxic, "not toxic"?
        if code[1] in initials and not censored and kind != "binary":
            raise ValueError(
                f"{where} has {code.upper()} on line {lines[keys.index(code)]}. If that is a "
                f"class, spell it out, or give --kind binary. If a gap, give --censored missing."
            )
    doubtful = too_rare([key for key in keys if key not in gaps])
    if not doubtful or kind == "multiclass":
        return list(cells)
    if censored:
        return ["" if key in doubtful else cell for key, cell in zip(keys, cells, strict=True)]
    places = [i for i, key in enumerate(keys) if key == doubtful[0]]
    raise ValueError(
        f"{where} has {cells[places[0]][:40]!r} only on {list_lines([lines[i] for i in places])}, "
        f"too seldom for a class that can be scored. Mend its spelling, make it a gap with "
        f"--censored missing, or keep it with --kind multiclass (censored= and kind= in Python)."
    )


def too_rare(names: Sequence[str]) -> list[str]:
    """The classes that are likely to be misspellings of others."""
    counts = Counter(names)
    most = max(counts.values(), default=0)
    return [name for name, n in counts.items() if len(counts) > 2 and n < 5 and 5 * n <= most]


def class_key(cell: str) -> str:
    """The same for each way to write one class."""
    key = " ".join(re.sub("[−–]", "-", cell).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key)


def yes_last(key: str) -> tuple[float, bool, str]:
    """Sorts two classes into no and yes."""
    denies = WORDS.get(key) == 0 or key in MISSING or _DENIES.fullmatch(key)
    return WORDS.get(key, 0), not denies, key


def _classes(where: str, cells: Sequence[str], kind: Kind | None) -> Labels:
    keys = list(map(class_key, cells))
    gaps = gaps_among(keys, kind) - {"none"}
    spelling = {
        k: cell for k, cell in reversed(list(zip(keys, cells, strict=True))) if k not in gaps
    }

    def rank(key: str) -> tuple[float, bool, str]:
        if re.fullmatch(r"-?\d+", key) or len(spelling) > 2:
            return float(key) if re.fullmatch(r"-?\d+", key) else 0, key != "-", key
        return yes_last(key)

    if len(names := sorted(spelling, key=rank)) < 2:
        raise ValueError(
            f"{where} has only one value. Empty cells are gaps, so write in each no. If a word "
            f"such as NT is the other class, say so with --kind binary (kind= in Python)."
        )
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
        order = f"{where}: {shown[0]!r} is 0, and {shown[1]!r} is 1."
        return Labels("binary", values, shown, (order,))
    return Labels("multiclass", values, shown)
