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
from gtutor.datasets.reading.numbers import Style, is_number, list_lines
from gtutor.graph import Graph
from gtutor.tables.codings import numbers_in
from gtutor.tables.plain import PlainTable

_OF = r"([ _.-].*|node.*|id)?"  # as in "source id" and FromNodeId
STARTS = re.compile(rf"#? ?((source|src|from|origin|start|sender){_OF}|[a-z]{{2,}}[ _]?(1|_a)|u)")
ENDS = re.compile(rf"(target|dst|dest\w*|to|end|receiver|recipient){_OF}|[a-z]{{2,}}[ _]?(2|_b)|v")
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

        def is_header(top: list[Row]) -> bool:
            first, *below = top
            names = list(map(plain, first.cells))
            expected = set(map(plain, ends or earlier))
            named = (expected and expected <= set(names)) or _ends_among(names)
            seen = {cell for row in below if row.cells != first.cells for cell in row.cells}
            if first.fault:  # a comment
                return bool(named)
            if header is not None:
                return header
            forms = {re.sub(r"\d+", "0", cell) for cell in seen}  # user1 is an id, above user7
            repeated = any(re.sub(r"\d+", "0", cell) in forms for cell in first.cells if cell)
            if named and not repeated:
                return True
            columns = zip(*(row.cells for row in below), strict=False)
            numeric = [all(map(is_number, column)) for column in columns]
            pairs = zip(first.cells, numeric, strict=False)
            if any(is_so and not is_number(cell) for cell, is_so in pairs):
                return True
            self._doubtful = not repeated and not all(map(is_number, first.cells[:2]))
            return False

        super().__init__(path, encoding, is_header)
        if len(self.header) < 2:
            raise ValueError(f"{self.path} has one column. An edge needs two, for its ends.")
        if not ends and earlier and set(earlier) <= set(map(self.name, range(len(self.header)))):
            ends = earlier
        self.ends = [self.find(name) for name in ends] if ends else self._usual_ends()
        if self.ends[0] == self.ends[1]:
            raise ValueError("--ends needs two different columns (ends= in Python).")

    def _usual_ends(self) -> list[int]:
        if found := _ends_among(list(map(plain, self.header))):
            return found
        columns = list(range(len(self.header)))
        if any(self.header):  # pandas and R write the rows' numbers under no name
            columns = [c for c in columns if self.header[c] and not WEIGHT.fullmatch(self.name(c))]
        if len(columns) != 2 and (any(self.header) or len(columns) > 3):
            raise ValueError(
                f"{self.path} has the columns {self.names(list(range(len(self.header))))}. Say "
                f"which two are an edge's ends, with --ends FROM TO (ends= in Python)."
            )
        return columns[:2]

    def may_have_header(self, known: Collection[str] = ()) -> bool:
        """Two names that come nowhere else may be a header, or a pair apart from all others."""
        first = {next(self.cells(end)) for end in self.ends}
        others = chain.from_iterable(islice(self.cells(end), 1, None) for end in self.ends)
        return self._doubtful and first.isdisjoint(known) and first.isdisjoint(others)

    def check_first_row(self, known: Collection[str] = ()) -> None:
        if self.may_have_header(known):
            names = " and ".join(repr(next(self.cells(end))[:40]) for end in self.ends)
            raise ValueError(
                f"{self.path}, line {self.lines[0]}: {names} may be a header, or an edge. Give "
                f"--header or --no-header (header= in Python)."
            )

    def named_nodes(self) -> dict[str, int]:
        """A number for each id, in the order in which they first come."""
        ids = dict.fromkeys(chain.from_iterable(zip(*map(self.cells, self.ends), strict=True)))
        ids.pop("", None)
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
            return others[0] if is_number(next(self.cells(others[0]))) else None
        return next((c for c in others if WEIGHT.fullmatch(plain(self.header[c]))), None)

    def weights(self, column: int, style: Style) -> Tensor:
        values = numbers_in(self.column(column), self.style(style))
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
    starts, ends = ([c for c, x in enumerate(names) if end.fullmatch(x)] for end in (STARTS, ENDS))
    return starts + ends if len(starts) == len(ends) == 1 and starts != ends else []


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
