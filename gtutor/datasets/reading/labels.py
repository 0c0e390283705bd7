"""From the text of a column to labels: yes or no, classes, or numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

from gtutor.datasets.reading.numbers import (
    MISSING,
    WORDS,
    Column,
    Style,
    is_amount,
    list_lines,
    read_numbers,
)
from gtutor.task import USUAL_METRIC, Kind, Task

MAX_CLASSES = 100
_DENIES = re.compile(r"(no[nt]?[ _-]|non).*|.*-|decoy")
Name = TypeVar("Name", str, float)


class Labels(NamedTuple):
    kind: Kind
    values: list[float]  # NaN where missing
    classes: tuple[str, ...] = ()  # what 0, 1, ... stand for, unless that goes without saying
    notes: tuple[str, ...] = ()
    unit: str = ""


def task_of(
    level: Literal["graph", "node"], targets: tuple[str, ...], found: list[Labels], log: bool
) -> Task:
    """The task that these columns of labels pose."""
    kinds = {each.kind for each in found}
    if len(found) > 1 and (len(kinds) > 1 or "multiclass" in kinds):
        listed = ", ".join(f"{name!r} is {x.kind}" for name, x in zip(targets, found, strict=True))
        raise ValueError(
            f"Several targets must all be yes or no, or all be numbers, but {listed}. Choose fewer "
            f"with --target, or read them as numbers with --kind regression (kind= in Python)."
        )
    kind: Kind = found[0].kind if found else "regression"
    names = found[0].classes if len(found) == 1 else ()
    count = len(names) if kind == "multiclass" else 0
    task = Task(level, kind, targets, USUAL_METRIC[kind], count, names)
    return replace(task, metric="log_mae", log=True) if log else task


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


def read_labels(column: Column, style: Style) -> Labels:
    where, _, cells = column
    kind = style.kind
    gaps = gaps_among(cells, kind)
    known = {i: cell for i, cell in enumerate(cells) if cell.casefold() not in gaps}
    if not known:
        raise ValueError(f"{where} is empty. Choose another with --target (targets= in Python).")
    amounts = set(filter(is_amount, set(known.values())))
    words = [cell for cell in known.values() if not (cell in amounts or cell.casefold() in WORDS)]
    mostly_words = 2 * len(words) >= len(known) and len(amounts) < (1 if style.censored else 2)
    if kind == "multiclass" or (kind != "regression" and words and (mostly_words or not amounts)):
        return _classes(column, style)

    numbers = read_numbers(column, known, style)
    values = [numbers.get(i, math.nan) for i in range(len(cells))]
    levels = sorted(set(numbers.values()))
    if kind == "regression" or set(levels) <= {0, 1}:
        return Labels("binary" if levels and kind != "regression" else "regression", values)
    steps = levels[0] in (-1, 0, 1) and (
        levels == [-1, 1] or levels == [levels[0] + i for i in range(len(levels))]
    )
    common = set(levels) - set(too_rare(numbers.values()))
    if (
        kind == "binary"
        or common == {0, 1}
        or (steps and 1 < len(levels) <= min(10, len(numbers) / 2))
    ):
        texts = ["" if math.isnan(x) else f"{x:g}" for x in values]
        found = _classes(column._replace(cells=texts), style)
        note = f"{where} is read as classes. If they are amounts, add --kind regression."
        return found if kind else found._replace(notes=(*found.notes, note))
    return Labels("regression", values)


def _doubtful(names: Sequence[str], keys: Sequence[str], kind: Kind | None) -> set[str]:
    """The keys that may be classes, or else slips or gaps. `names` are the cells but the gaps."""
    classes = list(map(class_key, names))
    initials = {word[0] for key in set(classes) for word in key.split()}
    # Beside "toxic", is NT "not tested" or "not toxic"?
    codes = set() if kind == "binary" else {"nt", "nd"} & set(keys) - set(classes)
    doubtful = {code for code in codes if code[1] in initials}
    if kind != "multiclass" and len(set(classes)) > 2:
        doubtful |= set(too_rare(classes)) | ({"none"} if "None" in names else set())
        if 2 * sum(key in WORDS for key in classes) > len(classes):
            doubtful |= set(classes) - WORDS.keys()  # "maybe" among yes and no
    return doubtful


def too_rare(names: Iterable[Name]) -> list[Name]:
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


def _classes(column: Column, style: Style) -> Labels:
    where, lines, cells = column
    kind = style.kind
    keys = list(map(class_key, cells))
    gaps = gaps_among(keys, kind) - {"none"}
    pairs = list(zip(keys, cells, strict=True))
    if doubtful := _doubtful([cell for key, cell in pairs if key not in gaps], keys, kind):
        if style.censored and not any(map(is_amount, doubtful)):
            settled = ["" if key in doubtful else cell for key, cell in pairs]
            return read_labels(column._replace(cells=settled), style)
        places = [i for i, key in enumerate(keys) if key in doubtful]
        raise ValueError(
            f"{column.has(places[0])}, which may be a class, a slip or a gap. Mend or spell out "
            f"{list_lines([lines[i] for i in places])}, make such words gaps with --censored "
            f"missing, or give --kind multiclass, binary or regression (kind= in Python)."
        )
    spelling = {key: cell for key, cell in reversed(pairs) if key not in gaps}

    def rank(key: str) -> tuple[float, bool, str]:
        if re.fullmatch(r"-?\d+", key):
            return float(key), True, key
        return yes_last(key) if len(spelling) == 2 else (0, key != "-", key)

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
