"""The one table from a data set's name to its loader."""

from collections.abc import Callable

from gtutor.datasets.bace import load_bace
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.lastfm import LASTFM
from gtutor.datasets.molhiv import MOLHIV
from gtutor.datasets.planetoid import PLANETOID
from gtutor.datasets.tu import TU
from gtutor.datasets.zinc import ZINC

EMBEDDED: dict[str, Callable[[], Dataset]] = {"bace": load_bace}
DOWNLOADED = {source.name: source for source in [MOLHIV, *TU, *ZINC, *PLANETOID, *LASTFM]}


def load(name: str) -> Dataset:
    """The data set of this name, in any letter case. Raises DataUnavailable, never substitutes."""
    key = canonical(name)
    return EMBEDDED[key]() if key in EMBEDDED else DOWNLOADED[key].load()


def canonical(name: str) -> str:
    key = str(name).lower().replace("-", "_").removeprefix("ogbg_")
    if key in EMBEDDED or key in DOWNLOADED:
        return key
    raise ValueError(
        f"There is no data set {name!r}. Choose {', '.join([*DOWNLOADED, *EMBEDDED])}."
    )
