"""Many molecules as one Graph, kept in a tenth of the memory until their tensors are needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from gtutor.chemistry import Arrays
from gtutor.core.counts import Indices, as_indices
from gtutor.core.segments import runs
from gtutor.graph import Graph, from_arrays

TENSORS = ("src", "dst", "node_features", "edge_features", "_checked")


class PackedGraph(Graph):
    """`select` unpacks only the chosen molecules. Asking for a tensor unpacks all, for good."""

    if not TYPE_CHECKING:  # or mypy would let any name pass

        def __getattr__(self, name: str) -> object:
            if name not in TENSORS or "_arrays" not in self.__dict__:
                raise AttributeError(f"A Graph has no attribute {name!r}.")
            with torch.inference_mode(False):
                self.__dict__.update(from_arrays(self.__dict__["_arrays"]).__dict__)
            del self.__dict__["_arrays"]
            return self.__dict__[name]

    @property
    def num_edges(self) -> int:
        arrays = self.__dict__.get("_arrays")
        return super().num_edges if arrays is None else 2 * len(arrays.bonds)

    def select(self, indices: Indices) -> Graph:
        arrays = self.__dict__.get("_arrays")
        if arrays is None:
            return super().select(indices)
        chosen = as_indices("indices", indices, below=self.num_graphs, what="graph").cpu()
        ids = chosen.numpy()
        atoms = runs(torch.from_numpy(arrays.sizes), chosen).numpy()
        bonds = runs(torch.from_numpy(arrays.counts), chosen).numpy()
        parts = arrays.atoms[atoms], arrays.bonds[bonds], arrays.ends[bonds]
        return from_arrays(Arrays(arrays.sizes[ids], arrays.counts[ids], *parts))


def pack(pieces: Sequence[Arrays]) -> Graph:
    arrays = Arrays(*(np.concatenate(parts) for parts in zip(*pieces, strict=True)))
    graph = object.__new__(PackedGraph)
    graph.__dict__.update(
        _arrays=arrays,
        num_nodes=len(arrays.atoms),
        sizes=torch.tensor(arrays.sizes),
        positions=None,
        coordinates=None,
        derived=None,
    )
    return graph
