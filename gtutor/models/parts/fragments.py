"""Number each atom's surroundings, as Morgan fingerprints do, but from the graph alone.

It is colour refinement: an atom's next colour is a hash of its own and of its neighbours'. Saved
models depend on every constant here.
"""

import torch
from torch import Tensor

from gtutor import chemistry
from gtutor.core.segments import segment_sum
from gtutor.graph import Graph
from gtutor.models.parts.embedding import categories
from gtutor.task import Features

RADIUS = 2
KINDS = 2**12  # of fragment; the hashes are folded into so many
SEVERAL = 5  # different graphs must have a fragment, for a model to learn of it
# As in Rogers and Hahn (2010): the element, degree, charge, hydrogens, and being in a ring.
MORGAN_COLUMNS = [0, 2, 3, 4, 8]


def fragments(graph: Graph, features: Features) -> Tensor:
    """[nodes, RADIUS + 1]: the kind of fragment within 0, 1 and 2 edges of each node.

    >>> from gtutor.datasets.molecules import molecule_features
    >>> first, *_, last = fragments(Graph.from_smiles("CCCO"), molecule_features())
    >>> propane = fragments(Graph.from_smiles("CCC"), molecule_features())[0]
    >>> (first == propane).tolist()  # they differ only two bonds away
    [True, True, False]
    """
    atoms = categories(graph.node_features, graph.sizes.new_tensor(features.node_sizes))
    bonds = categories(graph.edge_features, graph.sizes.new_tensor(features.edge_sizes))
    if features.featuriser == chemistry.FEATURISER:
        atoms = atoms[:, MORGAN_COLUMNS]
        bonds = bonds[:, :1]
    bond = _hash_rows(bonds)
    colours = [_hash_rows(atoms)]
    for _ in range(RADIUS):
        messages = _scrambled(colours[-1][graph.src] + bond)
        heard = segment_sum(messages, graph.dst, graph.num_nodes)  # a sum ignores their order
        colours.append(_scrambled(3 * colours[-1] + heard))
    return torch.stack(colours, dim=1) % KINDS


def count_fragments(kinds: Tensor, graph_id: Tensor, num_graphs: int, columns: int) -> Tensor:
    """[graphs, columns]: a fingerprint, which counts each graph's `fragments`."""
    places = graph_id[:, None] * columns + kinds % columns
    return places.flatten().bincount(minlength=num_graphs * columns).view(num_graphs, columns)


def shared_kinds(kinds: Tensor, graph_id: Tensor, counted: Tensor, size: int) -> Tensor:
    """[size]: which of the numbers in `counted` [nodes, any] occur in `SEVERAL` different graphs.

    Graphs with the same `kinds` of fragment, such as copies of a molecule, count as one.
    """
    names = segment_sum(_hash_rows(kinds), graph_id, int(graph_id.max()) + 1)  # [graphs]
    owner = names.unique(return_inverse=True)[1][graph_id]  # [nodes]
    pairs = (owner[:, None] * size + counted).unique()
    return (pairs % size).bincount(minlength=size) >= SEVERAL


def _hash_rows(rows: Tensor) -> Tensor:
    hashed = rows.new_full((len(rows),), rows.shape[1])
    for column in rows.T:
        hashed = _scrambled(hashed + column)
    return hashed


def _scrambled(x: Tensor) -> Tensor:
    x = (x + 1) * 0x2545F4914F6CDD1D  # overflow is intended
    return x ^ (x >> 29)
