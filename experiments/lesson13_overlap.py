"""How many test molecules `gt-pretrained` had seen, without labels. Stereochemistry is ignored."""

from functools import cache

from rdkit import Chem

from experiments.common import grid, load
from experiments.lesson13_pretrain import molecules
from experiments.lesson13_tables import OTHERS, TEN
from experiments.runner import Row
from gtutor.training.baselines import leniently

ALONE = True  # or each worker would make the corpus again


def structure(smiles: str) -> str:
    return Chem.MolToSmiles(leniently(smiles), isomericSmiles=False)


@cache
def in_corpus() -> set[str]:
    return set(map(structure, molecules()))


def jobs(done: list[Row]) -> list[Row]:
    return grid(dataset=[*TEN, *OTHERS, "molhiv"])


def row(dataset: str) -> Row:
    data = load(dataset)
    test = [structure(data.smiles[i]) for i in data.split["test"].tolist()]
    return {"test": len(test), "in_corpus": sum(each in in_corpus() for each in test)}
