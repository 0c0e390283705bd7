"""Find a data set's files: in GTUTOR_DATA, then in the cache, then by download."""

import os
import pickle
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import platformdirs

from gtutor.datasets.checksums import CHECKSUMS
from gtutor.datasets.dataset import Dataset

TIMEOUT = 20  # seconds of silence from a server
RETRIES = 2
# What reading a cut, damaged or foreign file raises.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    pickle.UnpicklingError,
    zlib.error,
    zipfile.BadZipFile,
)


class DataUnavailable(ValueError):
    """A data set's files are missing or damaged. The message says what to put where.

    >>> try:
    ...     print(load("bace").name)  # this one ships with gtutor, but "molhiv" needs a download
    ... except DataUnavailable as error:
    ...     print(error)
    bace
    """


@dataclass(frozen=True)
class Source:
    """A data set that is published as a zip archive, as single files, or as both."""

    name: str
    folder: str  # its folder in GTUTOR_DATA or the cache
    url: str | None  # of the archive
    folder_in_archive: str
    files: tuple[str, ...]  # those that `read` needs; no others are unpacked
    read: Callable[[Path], Dataset]  # raises if the files are not whole
    singles: Mapping[str, str] = field(default_factory=dict)  # the address of each other file
    other_folders: tuple[str, ...] = ()  # where else its files may be
    derived: str | None = None  # a file that `read` makes from the others, and then needs alone

    def find(self) -> Path | None:
        """The folder that holds all of this data set's files, if there is one."""
        return next((place for place in self._places() if not self._absent(place)), None)

    def _places(self) -> list[Path]:
        roots = [Path(data).expanduser()] if (data := os.environ.get("GTUTOR_DATA")) else []
        names = (self.folder, self.folder_in_archive, *self.other_folders)
        places = [root / name for root in [*roots, cache_folder()] for name in names]
        return [place for place in places if place.is_dir()]

    def _absent(self, folder: Path) -> list[str]:
        if self.derived and (folder / self.derived).is_file():
            return []
        return [name for name in (*self.files, *self.singles) if not (folder / name).is_file()]

    def load(self) -> Dataset:
        folder = self.find()
        if folder is None and (cache_folder() / self.folder).is_dir():
            folder = cache_folder() / self.folder  # incomplete, and in the way of a download
        if folder is not None:
            try:
                return self.read(folder)
            except _DAMAGE as error:
                raise DataUnavailable(
                    f"The copy of {self.name} in {folder} is incomplete or damaged ({error}). "
                    f"Move that folder away and try again. {self._by_hand()}"
                ) from error
        missing = f"{self.name} is not on this computer"
        for place in self._places()[:1]:
            missing = f"The copy of {self.name} in {place} lacks {self._absent(place)[0]}"
        if offline():
            raise DataUnavailable(
                f"{missing}, and GTUTOR_OFFLINE forbids a download. {self._by_hand()}"
            )
        try:
            return self._download()
        except _DAMAGE as error:
            raise DataUnavailable(
                f"{missing}, and its download failed ({error}). {self._by_hand()}"
            ) from error

    def _by_hand(self) -> str:
        steps = [f"download {self.url} and unzip it"] if self.url else []
        for address, names in groupby(self.singles, lambda n: self.singles[n].rpartition("/")[0]):
            first, *others = names
            place = f"{address}/" if others else self.singles[first]  # it may end in "?dl=1"
            steps.append(f"download {', '.join([first, *others])} from {place}")
        return (
            f"To add it by hand, {', and '.join(steps)}. The files go in a folder "
            f"'{self.folder_in_archive}' in {cache_folder()}, or in the folder that the "
            f"environment variable GTUTOR_DATA names."
        )

    def _download(self) -> Dataset:
        """Unpack and read in a scratch folder, so that the cache only ever gets a whole copy."""
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder(), prefix=".partial-") as scratch:
            archive = Path(scratch, f"{self.name}.zip")
            unpacked = Path(scratch, self.folder_in_archive)
            unpacked.mkdir()
            if self.url:
                _fetch(self.url, archive, CHECKSUMS.get(self.url))
                with zipfile.ZipFile(archive) as opened:
                    opened.extractall(scratch, [f"{unpacked.name}/{f}" for f in self.files])
            for name, url in self.singles.items():
                _fetch(url, unpacked / name, CHECKSUMS.get(url))
            dataset = self.read(unpacked)
            try:
                unpacked.rename(cache_folder() / self.folder)
            except OSError:
                if self.find() is None:  # otherwise another process has just done the same
                    raise
        return dataset


def cache_folder() -> Path:
    return Path(
        os.environ.get("GTUTOR_CACHE") or platformdirs.user_cache_dir("gtutor")
    ).expanduser()


def offline() -> bool:
    return os.environ.get("GTUTOR_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def _fetch(url: str, path: Path, sha256: str | None) -> None:
    import pooch  # only now, as it takes a while to load

    print(f"Downloading {path.name} from {url}", file=sys.stderr)
    log = pooch.get_logger()
    level = log.level
    log.setLevel("WARNING")  # it would tell a learner to put the file's hash into our code
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)
        place = pooch.Pooch(
            path.parent, url, {path.name: sha256}, {path.name: url}, retry_if_failed=RETRIES
        )
        place.fetch(path.name, downloader=downloader)
    finally:
        log.setLevel(level)
