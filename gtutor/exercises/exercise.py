"""What an exercise and a quiz are made of, and the graphs that exercises are tried on."""

import inspect
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from gtutor.compat import standin
from gtutor.compat.detect import find_dgl
from gtutor.graph import Graph
from gtutor.measure import megabytes

Case = tuple[Any, ...]  # the arguments of one call


class Draw:
    """Random inputs, from a generator of their own so that a check leaves torch's untouched.

    The same `seed` gives the same inputs. With none, they are new each time.

    >>> Draw("a").floats(3).equal(Draw("a").floats(3))
    True
    >>> next(Draw(0).graphs())  # src, dst and the number of nodes
    (tensor([0]), tensor([1]), 2)
    """

    def __init__(self, seed: int | str | None = None) -> None:
        self._random = random.Random(seed)

    def integer(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return self._random.randint(low, high)

    def integers(self, below: int, *shape: int) -> Tensor:
        """A tensor of this `shape`, with whole numbers from 0 to `below` - 1."""
        return torch.randint(below, shape, generator=self._generator())

    def floats(self, *shape: int) -> Tensor:
        """A tensor of this `shape`, from -2 to 2 with one decimal, to be followed by hand."""
        return torch.randint(-20, 21, shape, generator=self._generator()) / 10

    def permutation(self, n: int) -> Tensor:
        """[n]: the numbers from 0 to `n` - 1, in a random order."""
        return torch.randperm(n, generator=self._generator())

    def graphs(self, *, repeats: bool = True) -> Iterator[tuple[Tensor, Tensor, int]]:
        """Small graphs as (src, dst, num_nodes): awkward ones first, then random directed ones.

        With `repeats`, one of them lists an edge twice.
        """
        awkward: list[tuple[list[int], list[int], int]] = [
            ([0], [1], 2),  # one way only
            ([1, 2], [0, 0], 3),  # two edges meet, and the last nodes receive nothing
            ([0, 0, 1], [1, 2, 2], 3),
            ([0, 1, 1, 2], [1, 0, 2, 1], 4),  # a molecule and a lone atom
            ([], [], 5),
        ]
        if repeats:
            awkward.append(([0, 0, 1, 2], [2, 2, 2, 2], 3))  # an edge twice, and a self-loop
        for src, dst, n in awkward:
            yield torch.tensor(src, dtype=torch.long), torch.tensor(dst, dtype=torch.long), n
        for _ in range(14):
            n = self.integer(5, 8)
            pairs = self.permutation(n * n)[: self.integer(n + 1, 2 * n)]
            yield pairs // n, pairs % n, n

    def connected_graph(self, nodes: int, rings: int) -> Graph:
        """An undirected graph, long and thin like a molecule.

        It is a tree on so many `nodes`, and `rings` more bonds.
        """
        bonds = {(self.integer(max(0, i - 4), i - 1), i) for i in range(1, nodes)}
        others = [
            (i, j) for j in range(nodes) for i in range(max(0, j - 8), j) if (i, j) not in bonds
        ]
        ends = torch.tensor(sorted(bonds) + self._random.sample(others, rings)).long().view(-1, 2)
        return Graph(ends.flatten(), ends.flip(1).flatten(), nodes)

    def _generator(self) -> torch.Generator:
        return torch.Generator().manual_seed(self._random.getrandbits(63))


@dataclass(frozen=True)
class Exercise:
    """A function for the learner to write.

    Each of `mistakes` is a wrong answer that learners give. If theirs returns what it returns,
    they are shown its docstring.
    """

    title: str
    solution: Callable[..., object]
    cases: Callable[[Draw], Iterator[Case]]
    hints: tuple[str, ...]
    mistakes: tuple[Callable[..., object], ...]
    without_loop: bool = False  # a right answer with a loop passes, with a remark
    given_wrong: bool = False  # the lesson comes with a wrong answer, which never undoes a pass
    # What the numbers cannot show. It is given a right answer, and says what is still wrong, or "".
    objection: Callable[[Callable[..., Tensor]], str] = lambda answer: ""

    def solution_code(self) -> str:
        """The solution as a learner would write it: the lessons do not annotate."""
        code = inspect.getsource(self.solution)
        for annotation in (": Tensor", " -> Tensor", ": int", ": float"):
            code = code.replace(annotation, "")
        return code.rstrip()


@dataclass(frozen=True)
class Quiz:
    question: str
    options: tuple[tuple[str, str], ...]  # (an answer, why it is right or wrong)
    right: int


def forms_all_pairs(answer: Callable[..., object], *widths: int) -> str:
    """An objection, if the answer needs N × N memory for arguments of shape [N, width]."""
    nodes = 150
    if megabytes(answer, *(torch.ones(nodes, n) for n in widths)) < 4 * nodes**2 / 1e6:
        return ""
    return "But it builds a matrix of all pairs. Move the brackets, so that none is needed."


def any_dgl() -> ModuleType:
    """What `from gtutor.compat import dgl` gives, without its line of output."""
    return find_dgl().module or standin
