"""From SMILES to one batch of graphs, with the atoms in a canonical order; and a scaffold split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor

from gtutor import chemistry
from gtutor.chemistry.canonical import identities, in_canonical_order
from gtutor.chemistry.salts import parent
from gtutor.chemistry.scaffolds import scaffold_hashes
from gtutor.datasets.dataset import Dataset, Skipped
from gtutor.datasets.packed import pack
from gtutor.graph import Graph
from gtutor.task import Features, Task

PIECE = 250  # molecules that RDKit holds at a time


@dataclass
class Molecules:
    """The lists have an entry for each SMILES that could be read."""

    places: list[int] = field(default_factory=list)  # among all that were given
    smiles: list[str] = field(default_factory=list)  # as written, less any CX block and salts
    identities: list[bytes] = field(default_factory=list)  # equal for two spellings
    scaffolds: list[int] = field(default_factory=list)  # equal numbers for equal scaffolds
    pieces: list[chemistry.Arrays] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # why each other place has no molecule

    def graph(self) -> Graph:
        return pack(self.pieces)


def molecule_features() -> Features:
    return Features(chemistry.FEATURISER, chemistry.ATOM_SIZES, chemistry.BOND_SIZES)


def read_smiles(texts: Iterable[str], strip_salts: bool = False) -> Molecules:
    """Every spelling of a molecule gives the very same graph."""
    found = Molecules()
    numbered = enumerate(texts)
    while piece := list(islice(numbered, PIECE)):
        parsed = []
        for place, written in piece:
            try:
                text = chemistry.ordinary(written, chemistry.MAX_ATOMS)
                text = parent(text) if strip_salts else text
                molecule = chemistry.parse(text, chemistry.MAX_ATOMS)
            except ValueError as error:
                found.faults[place] = str(error)
                continue
            parsed.append(molecule)
            found.places.append(place)
            found.smiles.append(text)
        if parsed:
            smiles = found.smiles[-len(parsed) :]
            arrays = chemistry.featurise(parsed, smiles)
            found.scaffolds += scaffold_hashes(parsed, arrays)
            found.pieces.append(in_canonical_order(parsed, smiles, arrays))
            found.identities += identities(found.pieces[-1])
    return found


def from_rows(name: str, task: Task, rows: Iterable[tuple[int, str, Sequence[float]]]) -> Dataset:
    """Each row is (line number, SMILES, labels). A row that cannot be read goes to `skipped`."""
    lines, texts, labels = zip(*rows, strict=True)
    molecules = read_smiles(texts)
    return Dataset(
        name,
        molecules.graph(),
        torch.tensor([labels[i] for i in molecules.places], dtype=torch.float32),
        split_families(molecules.scaffolds),
        molecule_features(),
        task,
        tuple(molecules.smiles),
        tuple(Skipped(lines[i], texts[i], why) for i, why in molecules.faults.items()),
    )


def split_families(
    families: Sequence[Hashable], shuffle: int = 0, counted: Sequence[bool] | None = None
) -> dict[str, Tensor]:
    """Split 80 / 10 / 10 with no family in two parts. The largest families go to training.

    The shares are of the rows that are `counted`, such as those with a label.
    """
    members = defaultdict(list)
    for i, family in enumerate(families):
        members[family].append(i)

    def size(ids: Sequence[int]) -> int:
        return len(ids) if counted is None else sum(counted[i] for i in ids)

    def place(ids: list[int]) -> tuple[int, int]:
        # Tables are often sorted by label, so families of equal size are taken in a shuffled
        # order, by Knuth's multiplicative hash.
        return -size(ids), (ids[0] + shuffle) * (2654435761 + 2 * 40503 * shuffle**3) % 2**32

    parts: dict[str, list[int]] = {"train": [], "valid": [], "test": []}
    sizes = dict.fromkeys(parts, 0)
    for_training = 0.8 * size(range(len(families)))
    for ids in sorted(members.values(), key=place):
        fits = sizes["train"] + size(ids) <= for_training
        part = "train" if fits else min("valid", "test", key=sizes.__getitem__)
        parts[part] += ids
        sizes[part] += size(ids)
    return {part: torch.tensor(sorted(ids), dtype=torch.long) for part, ids in parts.items()}
