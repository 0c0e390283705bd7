"""`gt-distilled` and `gt+forest`: a small `gt`, taught by a forest or blended with one."""

import numpy as np
import torch
from torch import Tensor, nn

from gtutor import chemistry
from gtutor.chemistry.descriptors import describe, rebuild
from gtutor.core.segments import starts
from gtutor.graph import Graph, edges_by_graph
from gtutor.models.body import Teacher
from gtutor.models.gt import GT
from gtutor.models.parts.forest import ROWS, Forest
from gtutor.models.parts.fragments import KINDS, RADIUS, count_fragments, fragments, shared_kinds
from gtutor.models.parts.growing import grow
from gtutor.models.settings import Settings
from gtutor.task import Features, Task

FINGERPRINT = 2048  # columns
FORGET = 0.3  # the share of the fragments' vectors that a training step leaves out


class DistilledGT(GT):
    """A `gt` that learns from a forest, and then predicts alone (Hinton et al. 2015).

    `train` first grows a random forest on the graphs' fingerprints, and then minimises::

        (1 - teacher) × loss(output, label) + teacher × loss(output, the forest's answer)

    The forest knows a molecule by its fragments. So that the network can follow it, each atom also
    gets a learned vector for the fragment within one bond of it::

        h = GT(graph, h + fragment[its kind])     [nodes, width]

    Both use only fragments that several training graphs share. Otherwise the weights would list the
    fragments of every training molecule, and so give it away. `teacher` is a share from 0 to 1. It
    is a `Body`, and its other arguments are as for `build_model`.

    >>> body = DistilledGT(Features(FEATURISER, ATOM_SIZES, BOND_SIZES), width=16)
    >>> body(body.prepare(Graph.from_smiles("CCO")), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    # experiments/lesson03_forest_folds.py chose the defaults below.
    with_many_graphs = Settings(recipe={"epochs": 15})
    learns: Tensor  # [KINDS]: whether training may change that kind of fragment's vector

    def __init__(
        self,
        features: Features,
        *,
        width: int = 48,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.3,
        pooling: tuple[str, ...] = ("mean",),
        teacher: float = 0.7,
    ) -> None:
        if features.real_columns or features.real_edge_columns:
            raise ValueError(
                "A fingerprint counts fragments of categories, such as atoms and bonds, but these "
                "graphs' features are numbers. Use gt."
            )
        super().__init__(
            features, width=width, heads=heads, layers=layers, dropout=dropout, pooling=pooling
        )
        self.teacher = _as_share("teacher", teacher)
        self.fragment = nn.Parameter(torch.zeros(KINDS, width))  # one never seen then adds nothing
        self.register_buffer("learns", torch.zeros(KINDS, dtype=torch.bool), persistent=False)

    def prepare(self, graph: Graph) -> Graph:
        """As `gt`'s, with each node's `fragments` as the last columns of the positions."""
        kinds = fragments(graph, self.features)
        graph = super().prepare(graph)
        assert graph.positions is not None
        return graph.replace(positions=torch.cat([graph.positions, kinds], dim=1))

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        kinds = _kinds(graph)[:, 1]
        own = self.fragment.index_select(0, kinds)  # [nodes, width]
        if self.training:
            kept = self.learns[kinds] & (torch.rand(len(h), device=h.device) > FORGET)
            own = own * kept[:, None]
        return super().forward(graph, h + own)

    def find_teacher(
        self, task: Task, graph: Graph, targets: Tensor, shift: float, seed: int
    ) -> Teacher:
        """Grow a forest on the prepared training graphs, and give its answers for them."""
        kinds = _kinds(graph)
        shared = shared_kinds(kinds, graph.graph_id, kinds[:, 1:2], KINDS)
        self.learns = shared.to(self.learns) | self.fragment.detach().any(dim=1)
        rare = ~shared_kinds(kinds, graph.graph_id, kinds % FINGERPRINT, FINGERPRINT)

        def inputs(ids: Tensor) -> Tensor:
            x = self.forest_inputs(graph.select(ids)).cpu()
            x[:, :FINGERPRINT].masked_fill_(rare.cpu(), 0.0)  # so that no tree asks about them
            return x

        forest = grow(task, inputs, targets, shift, seed)
        self.keep(forest)
        answers = [forest(inputs(ids), task.kind) for ids in torch.arange(len(targets)).split(ROWS)]
        return Teacher(torch.cat(answers), self.teacher)

    def keep(self, forest: Forest) -> None:
        """Gets the `forest` that training has grown. This model has no more use for it."""

    def forest_inputs(self, graph: Graph) -> Tensor:
        """[graphs, columns] for a prepared `graph`: its fingerprint, and its categories' counts."""
        assert graph.node_features is not None
        sizes = graph.sizes.new_tensor(self.features.node_sizes)
        categories = graph.node_features + starts(sizes)
        counts = [
            count_fragments(_kinds(graph), graph.graph_id, graph.num_graphs, FINGERPRINT),
            count_fragments(categories, graph.graph_id, graph.num_graphs, int(sizes.sum())),
        ]
        return torch.cat([each.float() for each in counts], dim=1)


class BlendedGT(DistilledGT):
    """Keeps the forest. In evaluation mode, the network around it then answers::

        h = DistilledGT(graph, h)                                    [nodes, width]
        out = (1 - blend) × head(pool(h)) + blend × forest(graph)    [graphs, outputs]

    With `descriptors`, the forest also reads RDKit's estimates of a molecule's physical properties.
    They take about a millisecond a molecule, so `build_model` turns them off for a large data set.
    `blend` is the forest's share, from 0 to 1, and `teacher` is as for `DistilledGT`. It is a
    `Body`, and its other arguments are as for `build_model`.

    >>> body = BlendedGT(Features(FEATURISER, ATOM_SIZES, BOND_SIZES), descriptors=False)
    >>> body.forest_inputs(body.prepare(Graph.from_smiles("CCO"))).shape
    torch.Size([1, 2222])
    """

    with_many_graphs = DistilledGT.with_many_graphs | Settings(options={"descriptors": False})

    def __init__(
        self,
        features: Features,
        *,
        width: int = 48,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.3,
        pooling: tuple[str, ...] = ("mean",),
        teacher: float = 0.7,
        blend: float = 0.75,
        descriptors: bool = True,
    ) -> None:
        super().__init__(
            features,
            width=width,
            heads=heads,
            layers=layers,
            dropout=dropout,
            pooling=pooling,
            teacher=teacher,
        )
        self.blend = _as_share("blend", blend)
        self.descriptors = descriptors and features.featuriser == chemistry.FEATURISER
        self.forest = Forest()

    def keep(self, forest: Forest) -> None:
        """Store the `forest` that training has grown, to predict with it."""
        self.forest = forest.to(self.fragment.device)

    def forget_forest(self) -> None:
        """Drop the forest. `from_pretrained` calls this, since it answers the earlier task."""
        self.keep(Forest())

    def blend_in(self, task: Task, graph: Graph, out: Tensor) -> Tensor:
        if self.training or not self.forest.grown:
            return out
        trees = self.forest(self.forest_inputs(graph), task.kind)
        return out.lerp(trees.to(out), self.blend)

    def prepare(self, graph: Graph) -> Graph:
        """`derived` gets one node for each molecule, whose features are its descriptors."""
        prepared = super().prepare(graph)
        if not self.descriptors:
            return prepared
        table = _described(graph.to("cpu"))
        each = Graph([], [], len(table), node_features=table, sizes=[1] * len(table))
        return prepared.replace(derived=each.to(graph.src.device))

    def forest_inputs(self, graph: Graph) -> Tensor:
        """[graphs, columns] for a prepared `graph`: `DistilledGT`'s, then any descriptors."""
        counts = super().forest_inputs(graph)
        if graph.derived is None or graph.derived.node_features is None:
            return counts
        return torch.cat([counts, graph.derived.node_features], dim=1)


def _kinds(prepared: Graph) -> Tensor:
    assert prepared.positions is not None
    return prepared.positions[:, -(RADIUS + 1) :].long()


def _as_share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be a share from 0 to 1, not {value}.")
    return value


def _described(molecules: Graph) -> Tensor:
    assert molecules.node_features is not None and molecules.edge_features is not None
    order, counts = edges_by_graph(molecules)
    ends = torch.stack([molecules.src, molecules.dst], dim=1)
    ends = ends - starts(molecules.sizes)[molecules.graph_id[molecules.src], None]
    edges = torch.cat([ends, molecules.edge_features[:, :1]], dim=1)[order].split(counts.tolist())
    atoms = molecules.node_features.split(molecules.sizes.tolist())
    rows = []
    for own_atoms, own_edges in zip(atoms, edges, strict=True):
        bonds = {(u, v): (u, v, kind) for u, v, kind in own_edges.tolist() if u < v}
        rows.append(describe(rebuild(own_atoms.tolist(), bonds.values())))
    return torch.from_numpy(np.array(rows))
