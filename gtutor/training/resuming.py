"""A pre-training run on disk, so that it can go on after a kill."""

import contextlib
import hashlib
import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch

from gtutor.core.files import write_whole
from gtutor.models import Network
from gtutor.models.checkpoints import check_destination
from gtutor.training.steps import Run

FORMAT_VERSION = 1
EVERY = 60.0  # seconds


def work_folder(out: Path) -> Path:
    """Where the run that makes `out` keeps its targets and its state."""
    check_destination(out)
    return out.with_name(f"{out.name}.pretraining")


def digest_of(model: Network) -> str:
    digest = hashlib.sha256(repr((model.name, model.options)).encode())
    for weight in model.parameters():
        digest.update(weight.detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()


class SavedRun:
    """`about` says what the run is, by the words that a message has for each part of that."""

    def __init__(self, folder: Path, about: Mapping[str, str]) -> None:
        self.folder = folder
        self.path = folder / "run.safetensors"
        self.about = dict(about)
        self.saved_at = time.monotonic()

    def restore(self, run: Run) -> None:
        if not self.path.exists():
            return
        way_out = "To start afresh, delete that file, or choose another --out."
        try:
            with safetensors.safe_open(self.path, framework="pt") as file:
                header = json.loads(file.metadata()["gtutor"])
            version, about = header["format_version"], header["about"]
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise ValueError(f"{self.path} is damaged. {way_out}") from None
        if version > FORMAT_VERSION:
            raise ValueError(f"{self.path} was written by a newer gtutor. Update gtutor to go on.")
        if changed := [name for name in self.about if about.get(name) != self.about[name]]:
            raise ValueError(
                f"{self.path} is an unfinished run that differs in its {' and '.join(changed)}. "
                f"To go on with it, give the same as then. {way_out}"
            )
        run.go_on_from(header, safetensors.torch.load(self.path.read_bytes()))
        print(f"Going on from step {run.done:,} in {self.path}.", file=sys.stderr)

    def now_and_then(self, run: Run) -> None:
        if time.monotonic() - self.saved_at >= EVERY:
            self.folder.mkdir(exist_ok=True)
            values, tensors = run.take_apart()
            header = json.dumps({"format_version": FORMAT_VERSION, "about": self.about} | values)
            copies = {name: x.cpu().clone().contiguous() for name, x in tensors.items()}
            write_whole(self.path, safetensors.torch.save(copies, {"gtutor": header}))
            self.saved_at = time.monotonic()

    def remove(self) -> None:
        """Only what the run wrote. A folder with anything else in it stays."""
        ours = [*self.folder.glob("targets-*.npz"), *self.folder.glob(".*.partial")]
        for path in [self.path, *ours]:
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            self.folder.rmdir()
