"""Train the transformer that runs in the page, and write its checkpoint and its scores to data/.

    python tools/train_logp.py      about three minutes on one core

Its target is RDKit's logP (Wildman and Crippen, 1999). A reader makes small and odd molecules, so
it learns from connected pieces of BACE's molecules, with random edits such as the reader's.
"""

import random

import pandas as pd
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import Crippen
from rdkit.Chem.MolStandardize import rdMolStandardize

from gtutor import Graph
from gtutor.core.files import shipped, write_whole
from gtutor.datasets import Dataset, from_graphs, load
from gtutor.lessons.data import FORMAT_VERSION
from gtutor.lessons.l03.logp import CHECKPOINT, MOST_ATOMS, VALENCES, Bond, as_graph, parts_of
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, save_model, train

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


def main() -> None:
    rdBase.DisableLog("rdApp.*")
    torch.set_num_threads(1)
    data = variants()
    model = build_model("gt", data, seed=0, dropout=0.0, **OPTIONS)
    train(model, data, RECIPE, seed=0)
    known, held_out = (data.labels[data.split[part]] for part in ("train", "test"))
    run = {
        "molecules": len(known),
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "valid": evaluate(model, data, "valid"),
        "test": evaluate(model, data, "test"),
        "trivial": (held_out - known.median()).abs().mean().item(),
        "format_version": FORMAT_VERSION,
    }
    save_model(model, CHECKPOINT)
    table = pd.DataFrame([run]).to_csv(index=False, float_format="%.4f", lineterminator="\n")
    write_whole(shipped("data") / "results" / "lesson03_logp.csv", table.encode())
    print(table)


if __name__ == "__main__":
    main()
