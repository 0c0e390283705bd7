"""The transformer that runs in the page: its checkpoint, and its scores.

Its target is RDKit's logP (Wildman and Crippen, 1999). A reader makes small and odd molecules, so
it learns from connected pieces of BACE's molecules, with random edits such as the reader's.
"""

import random

from rdkit import Chem, rdBase
from rdkit.Chem import Crippen
from rdkit.Chem.MolStandardize import rdMolStandardize

from experiments.common import trained
from experiments.runner import Row
from gtutor import Graph
from gtutor.datasets import Dataset, from_graphs, load
from gtutor.lessons.l03.logp import CHECKPOINT, MOST_ATOMS, VALENCES, Bond, as_graph, parts_of
from gtutor.models import build_model
from gtutor.training import Recipe, save_model
from gtutor.training.baselines import trivial_score

VARIANTS = 36  # tried for each of BACE's molecules
OPTIONS = {"width": 32, "heads": 4, "layers": 3, "encoding_size": 8, "pooling": ("sum",)}
RECIPE = Recipe(epochs=30, learning_rate=4e-3, validate_every=5)
ORDERS = [Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE]

Parts = tuple[list[str], list[Bond]]


def piece(symbols: list[str], bonds: list[Bond], draw: random.Random) -> Parts:
    """A connected part, grown from a random atom. Small sizes are the likelier."""
    size = 1 + int(min(len(symbols), MOST_ATOMS) * draw.random() ** 1.3)
    kept = [draw.randrange(len(symbols))]
    while len(kept) < size:
        rim = [v if u in kept else u for u, v, _ in bonds if (u in kept) != (v in kept)]
        kept.append(draw.choice(rim))
    inside = [(kept.index(u), kept.index(v), n) for u, v, n in bonds if u in kept and v in kept]
    return [symbols[atom] for atom in kept], inside


def edited(symbols: list[str], bonds: list[Bond], draw: random.Random) -> Parts:
    """Change an element, attach an atom, change a bond's order, or close a ring."""
    atom, other = draw.randrange(len(symbols)), draw.randrange(len(symbols))
    (element,) = draw.choices(list(VALENCES), weights=[4, 3, 3, 1, 1, 1, 1])
    (kind,) = draw.choices(["change", "attach", "order", "ring"], weights=[3, 4, 2, 1])
    if kind == "change":
        return [element if i == atom else old for i, old in enumerate(symbols)], bonds
    if kind == "order" and bonds:
        u, v, _ = chosen = draw.choice(bonds)
        return symbols, [*(bond for bond in bonds if bond != chosen), (u, v, draw.randint(1, 3))]
    if kind == "ring" and atom != other and all({u, v} != {atom, other} for u, v, _ in bonds):
        return symbols, [*bonds, (atom, other, 1)]
    return [*symbols, element], [*bonds, (atom, len(symbols), 1)]


def is_possible(symbols: list[str], bonds: list[Bond]) -> bool:
    left = [VALENCES[symbol] for symbol in symbols]
    for u, v, order in bonds:
        left[u] -= order
        left[v] -= order
    return min(left) >= 0 and len(symbols) <= MOST_ATOMS


def as_molecule(symbols: list[str], bonds: list[Bond]) -> Chem.Mol:
    molecule = Chem.RWMol()
    for symbol in symbols:
        molecule.AddAtom(Chem.Atom(symbol))
    for u, v, order in bonds:
        molecule.AddBond(u, v, ORDERS[order - 1])
    Chem.SanitizeMol(molecule)
    return molecule


def variants() -> Dataset:
    """Each variant is in the part of BACE's split that its parent is in, and occurs only once."""
    bace, draw = load("bace"), random.Random(0)
    graphs: list[Graph] = []
    labels: list[float] = []
    seen: set[str] = set()
    split: dict[str, list[int]] = {part: [] for part in bace.split}
    for part, ids in bace.split.items():
        for i in ids.tolist():
            parent = Chem.MolFromSmiles(bace.smiles[i])
            parts = parts_of(rdMolStandardize.Uncharger().uncharge(parent))
            for _ in range(VARIANTS if parts else 0):
                assert parts is not None
                variant = piece(*parts, draw)
                for _ in range(draw.randrange(7)):
                    changed = edited(*variant, draw)
                    variant = changed if is_possible(*changed) else variant
                molecule = as_molecule(*variant)
                if (canonical := Chem.MolToSmiles(molecule)) not in seen:
                    seen.add(canonical)
                    split[part].append(len(graphs))
                    graphs.append(as_graph(*variant))
                    labels.append(Crippen.MolLogP(molecule))
    return from_graphs(graphs, labels, split=split, kind="regression")


def jobs(done: list[Row]) -> list[Row]:
    return [{"seed": 0}]


def row(seed: int) -> Row:
    rdBase.DisableLog("rdApp.*")
    data = variants()
    model = build_model("gt", data, seed=seed, dropout=0.0, **OPTIONS)
    scores = trained(model, data, seed, RECIPE) | {"trivial": trivial_score(data, "test")}
    save_model(model, CHECKPOINT)
    size = sum(weight.numel() for weight in model.parameters())
    return {"molecules": len(data.split["train"]), "parameters": size} | scores
