"""The one table from a data set's name to its loader."""

from collections.abc import Callable
from pathlib import Path

from gtutor.datasets.bace import load_bace
from gtutor.datasets.chembl import CHEMBL_SAMPLE, MOLECULEACE
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.flights import load_flights
from gtutor.datasets.heterophilous import LOW_HOMOPHILY
from gtutor.datasets.lastfm import LASTFM
from gtutor.datasets.molhiv import MOLHIV
from gtutor.datasets.peptides import PEPTIDES_FUNC
from gtutor.datasets.planetoid import PLANETOID
from gtutor.datasets.tu import TU
from gtutor.datasets.zinc_subset import ZINC_SUBSET

EMBEDDED: dict[str, Callable[[], Dataset]] = {"bace": load_bace, "flights": load_flights}
SOURCES = [MOLHIV, *TU, ZINC_SUBSET, PEPTIDES_FUNC, *PLANETOID, *LASTFM, *LOW_HOMOPHILY]
SOURCES += [*MOLECULEACE, CHEMBL_SAMPLE]
DOWNLOADED = {source.name: source for source in SOURCES}


def load(name: str) -> Dataset:
    """The data set of this `name`, in any letter case.

    "bace" and "flights" ship with gtutor. The others, such as "molhiv" and "cora", are downloaded
    at their first use. If that fails it raises `DataUnavailable`, and never gives another data set.
    An unknown name gets an error that lists them all.

    >>> load("bace")
    Dataset('bace', graphs=1513, train=1210, valid=152, test=151)
    """
    key = canonical(name)
    return EMBEDDED[key]() if key in EMBEDDED else DOWNLOADED[key].load()


def canonical(name: str) -> str:
    key = str(name).lower().replace("-", "_").removeprefix("ogbg_")
    if key in EMBEDDED or key in DOWNLOADED:
        return key
    raise ValueError(
        f"There is no data set {name!r}. Choose {', '.join([*DOWNLOADED, *EMBEDDED])}."
    )


def is_table(name_or_file: str | Path) -> bool:
    path = Path(name_or_file)
    return path.is_file() or bool(path.suffix) or len(path.parts) > 1


def is_own(dataset: Dataset) -> bool:
    """Whether it is someone's own data, and not a benchmark that `load` knows."""
    return bool(dataset.reading or dataset.layout) or dataset.name not in EMBEDDED | DOWNLOADED
