"""Someone's table of edges: which columns are their ends, their weights and their directions."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.header import plain
from gtutor.datasets.reading.numbers import MISSING, Style, is_number, list_lines
from gtutor.graph import Graph
from gtutor.tables.codings import numbers_in
from gtutor.tables.plain import PlainTable

STARTS = "source|src|from|origin|sender"
ENDS = "target|dst|dest|destination|to|receiver|recipient"
# The names of two ends, the surest first. _OF is as in "source id" and FromNodeId.
_OF = r"(?!.*(date|time|year|type))([ _.-].*|node.*|id)"
NAMES = [(STARTS, ENDS), (f"({STARTS}){_OF}", f"({ENDS}){_OF}"), ("u", "v")]
NAMES += [("start([ _]?(node|id))?", "end([ _]?(node|id))?")]
WEIGHT = re.compile(r"(edge[ _])?weights?|w")


class EdgeTable(PlainTable):
    """Its `ends` are the numbers of two columns."""

    def __init__(
        self,
        path: str | Path,
        encoding: str | None,
        ends: Sequence[str] | None,
        header: bool | None,
        earlier: Sequence[str] = (),
    ) -> None:
        """`earlier` are the ends' names in the file that a model learned from."""
        if ends is not None and (isinstance(ends, str) or len(ends) != 2):
            raise ValueError(f"ends must be the names of two columns, not {ends!r}.")
        self._doubtful = False

        expected = set(map(plain, ends or earlier))

        def is_header(top: list[Row]) -> bool:
            first = top[0]
            names = list(map(plain, first.cells))
            if first.fault:  # a comment
                return bool(_ends_among(names))
            if header is not None or (expected and expected <= set(names)):
                return header is not False
            found = _has_names(
                first.cells, [row.cells for row in top[1:] if row.cells != first.cells]
            )
            self._doubtful = found is None
            return bool(found)

        super().__init__(path, encoding, is_header)
        if len(self.header) < 2:
            raise ValueError(f"{self.path} has one column. An edge needs two, for its ends.")
        if not ends and earlier and set(earlier) <= set(map(self.name, range(len(self.header)))):
            ends = earlier
        self.ends = [self.find(name) for name in ends] if ends else self._usual_ends()
        if self.ends[0] == self.ends[1]:
            raise ValueError("--ends needs two different columns (ends= in Python).")

    def _tidied(self, row: Row) -> Row:
        """networkx ends a row with a dictionary, of which the weight is taken."""
        if len(row.cells) < 3 or not row.cells[2].startswith("{"):
            return row
        weight = re.search(r"'weight': ([^,}]+)", " ".join(row.cells[2:]))
        return row._replace(cells=[*row.cells[:2], weight[1] if weight else ""])

    def _usual_ends(self) -> list[int]:
        if found := _ends_among(list(map(plain, self.header))):
            return found
        columns = list(range(len(self.header)))
        if any(self.header):  # pandas and R write the rows' numbers under no name
            columns = [
                c for c in columns if self.header[c] and not WEIGHT.fullmatch(plain(self.header[c]))
            ]
        numbered = (
            len(columns) == 3 and self.numbers_rows(0) and all(map(str.isdigit, self.cells(2)))
        )
        if len(columns) != 2 and (any(self.header) or len(columns) > 3 or numbered):
            raise ValueError(
                f"{self.path} has the columns {self.names(list(range(len(self.header))))}. Say "
                f"which two are the ends: name them source and target or, in the table of edges, "
                f"give --ends FROM TO (ends= in Python)."
            )
        return columns[:2]

    def may_have_header(self, known: Collection[str] = ()) -> bool:
        """Two names that come nowhere else may be a header, or a pair apart from all others."""
        first = {next(self.cells(end)) for end in self.ends}
        others = chain.from_iterable(islice(self.cells(end), 1, None) for end in self.ends)
        return self._doubtful and first.isdisjoint(known) and first.isdisjoint(others)

    def check_first_row(self) -> None:
        if self.may_have_header():
            names = " and ".join(repr(next(self.cells(end))[:40]) for end in self.ends)
            raise ValueError(
                f"{self.path}, line {self.lines[0]}: {names} may be a header, or an edge. Give "
                f"--header or --no-header (header= in Python)."
            )

    def named_nodes(self) -> dict[str, int]:
        """A number for each id, in the order in which they first come."""
        ids = dict.fromkeys(chain.from_iterable(zip(*map(self.cells, self.ends), strict=True)))
        ids.pop("", None)
        if any("{'" in x for x in islice(ids, 10)):
            raise ValueError(
                f"{self.path} has dictionaries. Write it with write_weighted_edgelist."
            )
        if both := [x for x in ids if x.endswith(".0") and x[:-2] in ids]:
            raise ValueError(
                f"{self.path} has the ids {both[0]!r} and {both[0][:-2]!r}, which as text are two "
                f"nodes. Write each id in one way, or list them both in a table of nodes."
            )
        return dict(zip(ids, range(len(ids)), strict=True))

    def numbered(self, numbers: Mapping[str, int]) -> Tensor:
        """[2, rows]: the ends' numbers, or -1 for an id that has none."""
        found = (map(numbers.get, self.cells(end), repeat(-1)) for end in self.ends)
        return torch.from_numpy(np.stack([np.fromiter(ids, np.int64) for ids in found]))

    def checked(self, numbers: Mapping[str, int], nodes: str) -> Tensor:
        """`numbered`, if every id is one of those in the file named `nodes`."""
        ends = self.numbered(numbers)
        if (ends >= 0).all():
            return ends
        rows = (ends < 0).any(0).nonzero()[:, 0].tolist()
        column = self.column(self.ends[int(ends[0, rows[0]] >= 0)])
        text = column.cells[rows[0]]
        if not text:
            raise ValueError(
                f"{column.where} is empty on line {self.lines[rows[0]]}. Give both ends."
            )
        alike = next((x for x in numbers if _loosely(x) == _loosely(text)), None)
        hint = f" Ids are text, so it is not {alike!r}." if alike else ""
        raise ValueError(
            f"{column.has(rows[0])}, which is no id in {nodes}.{hint} Add the missing nodes there, "
            f"or mend {list_lines([self.lines[row] for row in rows])}."
        )

    def weight_column(self, ignored: Collection[int]) -> int | None:
        """The one that is named so, or the third of three that have no names."""
        others = [c for c in range(len(self.header)) if c not in (*self.ends, *ignored)]
        if not any(self.header) and len(self.header) == 3 and others:
            return others[0] if any(map(is_number, islice(self.cells(others[0]), 1000))) else None
        return next((c for c in others if WEIGHT.fullmatch(plain(self.header[c]))), None)

    def weights(self, column: int, style: Style, signed: bool) -> Tensor:
        if column in self.ends:
            raise ValueError(f"{self.names([column])} is an end, so it is no --weight (weight=).")
        values = numbers_in(
            self.column(column), style._replace(likely_decimal=self.likely_decimal())
        )
        if not signed and (values < 0).any():
            where = self.column(column).has(int((values < 0).argmax()))
            raise ValueError(
                f"{where}, but this model takes weights from 0 up. Mend it, or train anew."
            )
        if gaps := [self.lines[row] for row in np.flatnonzero(np.isnan(values))]:
            self.notes.append(f"An edge with no weight weighs 1: {list_lines(gaps)}.")
        return torch.from_numpy(np.nan_to_num(values, nan=1.0)).float()

    def stated_directions(self) -> tuple[int | None, Tensor | None]:
        """Gephi's column of types, if any, and whether each edge is directed, if the file says."""
        for c in (c for c, name in enumerate(self.header) if plain(name) == "type"):
            if set(map(plain, set(self.cells(c)))) <= {"directed", "undirected", "mutual"}:
                return c, torch.tensor([cell.casefold() == "directed" for cell in self.cells(c)])
        said = re.match(r"(?i)[#%] ?(undirected|directed|a?sym)\b", self.comments)
        if said is None:
            return None, None
        return None, torch.full((len(self.lines),), said[1].lower() in ("directed", "asym"))


def _ends_among(names: list[str]) -> list[int]:
    """The two columns whose names say so, such as source and target, or gene 1 and gene 2."""
    for patterns in NAMES:
        starts, ends = (
            [c for c, x in enumerate(names) if re.fullmatch(pattern, x.lstrip("# "))]
            for pattern in patterns
        )
        if len(starts) == len(ends) == 1:
            return starts + ends
    for c, name in enumerate(names):
        if re.fullmatch(r"[a-z]{2,}[ _]?(1|_a)", name):
            twin = name[:-1] + {"1": "2", "a": "b"}[name[-1]]
            return [c, names.index(twin)] if twin in names else []
    return []


def _has_names(first: list[str], below: list[list[str]]) -> bool | None:
    """Whether the `first` row is a header. None if it could be either."""
    named = _ends_among(list(map(plain, first)))
    ends = named or [0, 1]
    ids = {re.sub(r"\d+", "0", row[c]) for row in below for c in ends if c < len(row)}
    like_ids = any(re.sub(r"\d+", "0", first[c]) in ids for c in ends if c < len(first))
    if named and not like_ids:  # user1 is an id, above user7
        return True
    for cell, column in zip(first, zip(*below, strict=False), strict=False):
        if all(map(is_number, column)) and not is_number(cell) and cell.casefold() not in MISSING:
            return True
    if all(map(is_number, first[:2])):  # pandas names columns 0 and 1
        return bool(below) and not like_ids and first == list(map(str, range(len(first))))
    return False if like_ids else None


def _loosely(text: str) -> str:
    return text.casefold().removesuffix(".0").lstrip("0")


def both_ways(
    ends: Tensor, weights: Tensor | None, count: int, directed: bool | None
) -> tuple[Graph, bool, int]:
    """A graph with an edge each way, whether it is directed, and how many rows were repeats.

    A directed edge has two features: the weight along it, and that against it. Left open, a network
    is directed if a pair's two rows differ in weight, or if some pairs have two rows and some one.
    """
    src, dst = ends
    keys, edge = torch.cat([src * count + dst, dst * count + src]).unique(return_inverse=True)
    along, against = (ids.bincount(weights, minlength=len(keys)).float() for ids in edge.chunk(2))
    listed, reverse = (ids.bincount(minlength=len(keys)) > 0 for ids in edge.chunk(2))
    repeats = len(src) - int(listed.sum())
    if weights is None:
        along, against = listed.float(), reverse.float()
    src, dst = keys // count, keys % count
    twice = listed & reverse & (src != dst)
    differ = bool((along != against)[twice].any())
    if directed is None:
        directed = differ or 0.01 < float(twice[src != dst].float().mean()) < 1
    if directed:
        e = torch.stack([along, against], dim=1)
    elif weights is None:
        e = torch.zeros(len(keys), 1, dtype=torch.long)
    else:  # two rows of one weight are one edge, which is listed from both its ends
        e = torch.where(listed & reverse & (along == against), along, along + against)[:, None]
    return Graph(src, dst, count, edge_features=e), directed, repeats
