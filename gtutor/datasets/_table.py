"""The one table from a data set's name to its loader."""

from collections.abc import Callable

from gtutor._notebook import show_note
from gtutor.datasets._bace import load_bace
from gtutor.datasets._dataset import Dataset
from gtutor.datasets._download import DataUnavailable
from gtutor.datasets._lastfm import LASTFM
from gtutor.datasets._molhiv import MOLHIV
from gtutor.datasets._planetoid import PLANETOID
from gtutor.datasets._tu import TU
from gtutor.datasets._zinc import ZINC

EMBEDDED: dict[str, Callable[[], Dataset]] = {"bace": load_bace}
DOWNLOADED = {source.name: source for source in [MOLHIV, *TU, *ZINC, *PLANETOID, *LASTFM]}
IN_LESSONS = ("molhiv", "proteins", "nci1", "mutag")  # the committed outputs were made with these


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


def load_or_fall_back(name: str) -> Dataset:
    """For lessons: `load(name)`, or if its files cannot be had, BACE and a banner that says so."""
    try:
        return load(name)
    except DataUnavailable as error:
        show_note(
            "warning",
            f"This lesson is running on BACE, not on {name}",
            "BACE ships with gtutor: 1,513 molecules, of which nearly half inhibit an enzyme "
            "linked to Alzheimer's disease. Every cell works on it, but your numbers will differ "
            f"from those that the text gives for {name}. Each figure's title names its data set.",
            str(error),
        )
        return load("bace")
