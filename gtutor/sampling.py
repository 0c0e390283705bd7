"""Neighbour sampling (Hamilton et al. 2017): the part of a large graph that one batch needs."""

from functools import cached_property
from typing import cast

import torch
from torch import Tensor

from gtutor.core.counts import Indices, as_count, as_indices
from gtutor.core.segments import runs, starts
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph

__all__ = ["Sampler", "left_out"]


class LeftOut(Graph):
    """A sample's `derived`: what a model that sums its messages needs to make up for the rest."""

    @property
    def stands_for(self) -> Tensor:
        """[edges]: for how many edges of the whole graph."""
        return cast(Tensor, self.edge_features)

    @property
    def degrees(self) -> Tensor:
        """[nodes, 2]: the number of each node's incoming edges there, and their weight."""
        return cast(Tensor, self.node_features)


def left_out(graph: Graph) -> LeftOut | None:
    """What a sample from `Sampler.around` lacks of the whole graph, or None for any other `graph`.

    A model that sums its messages can make up for the rest with it. Its `stands_for` [edges] says
    for how many edges each one stands. Its `degrees` [nodes, 2] has the number of each node's
    incoming edges in the whole graph, and their total weight.

    >>> star = Graph([1, 2, 3, 4], [0, 0, 0, 0], 5)
    >>> left_out(Sampler(star).around([0], steps=1, fan_out=2)).stands_for  # 2 edges for 4
    tensor([2., 2.])
    """
    return graph.derived if isinstance(graph.derived, LeftOut) else None


class Sampler:
    """Draws the nodes around some chosen ones, from a `graph` that it indexes once.

    >>> star = Graph([1, 2, 3, 4], [0, 0, 0, 0], 5)
    >>> Sampler(star).around([0], steps=1, fan_out=2)
    Graph(nodes=3, edges=2)
    """

    def __init__(self, graph: Graph) -> None:
        check_graph(graph)
        self.graph = graph.to("cpu")

    def around(self, chosen: Indices, steps: int, fan_out: int | None = None) -> Graph:
        """The graph of the `chosen` nodes, and of those that reach them in so many `steps`.

        The nodes keep their features, and are renumbered with the chosen ones first. Each node
        keeps `fan_out` of its incoming edges, drawn at random, or all of them if that is None.
        Self-loops are always kept.
        """
        graph = self.graph
        nodes = as_indices("chosen", chosen, below=graph.num_nodes).cpu()
        if len(nodes.unique()) < len(nodes):
            raise ValueError("A node is chosen twice. Give each once.")
        if not as_count("steps", steps):
            return self._part(nodes, nodes[:0], nodes[:0], nodes[:0], None)

        place = torch.full((graph.num_nodes,), -1)  # of each node in the sample
        place[nodes] = torch.arange(len(nodes))
        newest = nodes
        drawn = []
        for _ in range(steps):
            drawn.append(self._edges_into(newest, fan_out))
            senders = graph.src[drawn[-1]].unique()
            newest = senders[place[senders] < 0]
            place[newest] = len(nodes) + torch.arange(len(newest))
            nodes = torch.cat([nodes, newest])

        between = torch.cat(drawn)
        loops = self._loops[place[graph.dst[self._loops]] >= 0]
        edges = torch.cat([between, loops])
        src, dst = place[graph.src[edges]], place[graph.dst[edges]]
        _, had = self._incoming
        kept = dst[: len(between)].bincount(minlength=len(nodes))
        stands_for = (had[nodes] / kept)[dst].masked_fill(src == dst, 1.0)
        degrees = self._degrees[nodes]
        rest = LeftOut(src, dst, len(nodes), node_features=degrees, edge_features=stands_for)
        return self._part(nodes, edges, src, dst, rest)

    def _edges_into(self, nodes: Tensor, fan_out: int | None) -> Tensor:
        order, counts = self._incoming
        edges = order[runs(counts, nodes)]
        if fan_out is None:
            return edges
        owner = torch.repeat_interleave(counts[nodes])  # [edges], sorted
        shuffled = (owner + torch.rand(len(edges), dtype=torch.double)).argsort()
        rank = torch.arange(len(edges)) - starts(counts[nodes])[owner]
        return edges[shuffled[rank < as_count("fan_out", fan_out, least=1)]]

    def _part(
        self, nodes: Tensor, edges: Tensor, src: Tensor, dst: Tensor, rest: LeftOut | None
    ) -> Graph:
        def pick(rows: Tensor | None, ids: Tensor) -> Tensor | None:
            return None if rows is None else rows[ids]

        return Graph(
            src,
            dst,
            len(nodes),
            node_features=pick(self.graph.node_features, nodes),
            edge_features=pick(self.graph.edge_features, edges),
            positions=pick(self.graph.positions, nodes),
            coordinates=pick(self.graph.coordinates, nodes),
            derived=rest,
        )

    @cached_property
    def _loops(self) -> Tensor:
        return (self.graph.src == self.graph.dst).nonzero()[:, 0]

    @cached_property
    def _incoming(self) -> tuple[Tensor, Tensor]:
        """The edges but the self-loops, grouped by destination, and how many each node has."""
        others = (self.graph.src != self.graph.dst).nonzero()[:, 0]
        dst = self.graph.dst[others]
        return others[dst.argsort(stable=True)], dst.bincount(minlength=self.graph.num_nodes)

    @cached_property
    def _degrees(self) -> Tensor:
        e = self.graph.edge_features
        weights = e[:, 0] if e is not None and e.dim() == 2 and e.is_floating_point() else None
        sums = [self.graph.dst.bincount(w, minlength=self.graph.num_nodes) for w in (None, weights)]
        return torch.stack([each.float() for each in sums], dim=1)
