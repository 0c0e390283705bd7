"""Find a data set's files: in GTUTOR_DATA, then in the cache, then by download."""

import http.client
import os
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from tqdm import tqdm

from gtutor.datasets._dataset import Dataset

TIMEOUT = 20  # seconds of silence from a server
# What reading a cut, damaged or foreign file raises.
_DAMAGE = (OSError, EOFError, ValueError, KeyError, RuntimeError, zlib.error, zipfile.BadZipFile)


class DataUnavailable(ValueError):
    """A data set's files are missing or damaged. The message says what to put where."""


@dataclass(frozen=True)
class Source:
    """A data set that is published as a zip archive."""

    name: str
    folder: str  # its folder in GTUTOR_DATA or the cache
    url: str
    folder_in_archive: str
    files: tuple[str, ...]  # those that `read` needs; no others are unpacked
    read: Callable[[Path], Dataset]  # raises if the files are not whole

    def find(self) -> Path | None:
        """The folder that holds this data set, if there is one."""
        roots = [Path(data).expanduser()] if (data := os.environ.get("GTUTOR_DATA")) else []
        names = (self.folder, self.folder_in_archive)
        places = [root / name for root in [*roots, cache_folder()] for name in names]
        return next((place for place in places if place.is_dir()), None)

    def load(self) -> Dataset:
        if (folder := self.find()) is not None:
            try:
                return self.read(folder)
            except _DAMAGE as error:
                raise DataUnavailable(
                    f"The copy of {self.name} in {folder} is incomplete or damaged ({error}). "
                    f"Move that folder away and try again. {self._by_hand()}"
                ) from error
        if offline():
            raise DataUnavailable(
                f"{self.name} is not on this computer, and GTUTOR_OFFLINE forbids a download. "
                f"{self._by_hand()}"
            )
        try:
            return self._download()
        except (*_DAMAGE, http.client.HTTPException) as error:
            raise DataUnavailable(
                f"{self.name} is not on this computer, and its download failed ({error}). "
                f"{self._by_hand()}"
            ) from error

    def _by_hand(self) -> str:
        return (
            f"To add it by hand, download {self.url}, unzip it, and put its folder "
            f"'{self.folder_in_archive}' in {cache_folder()}, or in a folder that the environment "
            f"variable GTUTOR_DATA names."
        )

    def _download(self) -> Dataset:
        """Unpack and read in a scratch folder, so that the cache only ever gets a whole copy."""
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder(), prefix=".partial-") as scratch:
            archive = Path(scratch) / "archive.zip"
            _fetch(self.url, archive, f"Downloading {self.name}")
            with zipfile.ZipFile(archive) as opened:
                opened.extractall(scratch, [f"{self.folder_in_archive}/{f}" for f in self.files])
            unpacked = Path(scratch) / self.folder_in_archive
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


def _fetch(url: str, path: Path, label: str) -> None:
    with urllib.request.urlopen(url, timeout=TIMEOUT) as response, path.open("wb") as file:
        total = response.length
        with tqdm.wrapattr(file, "write", total=total, desc=label) as counted:
            shutil.copyfileobj(response, counted)
        if total is not None and file.tell() < total:
            raise OSError(f"the connection closed after {file.tell():,} of {total:,} bytes")
