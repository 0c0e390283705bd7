"""Models on disk: safetensors with one JSON header. Loading one runs none of the file's code."""

import hashlib
import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from gtutor.core.files import shipped, write_whole
from gtutor.models import Network, build_model
from gtutor.task import Features, Task

FORMAT_VERSION = 1
# Options that older files lack, with the values that give those their old behaviour.
_ADDED: dict[str, dict[str, Any]] = {"gt": {"rings": False, "virtual_node": False}}


def save_model(model: Network, path: str | Path) -> None:
    """Write the weights and all that is needed to rebuild the model, whole or not at all."""
    check_destination(Path(path))
    header = {
        "format_version": FORMAT_VERSION,
        "model": model.name,
        "options": model.options,
        "features": vars(model.features),
        "task": vars(model.task),
        "target_mean": model.target_mean,
        "target_std": model.target_std,
        "logit_correction": model.logit_correction,
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    header["checksum"] = _checksum(header, tensors)
    write_whole(Path(path), safetensors.torch.save(tensors, {"gtutor": json.dumps(header)}))


def _checksum(header: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    """safetensors has none, so a damaged weight would silently change the predictions."""
    rest = {key: value for key, value in header.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(rest, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def check_destination(path: Path) -> None:
    """Refuse a path where a model cannot go, or would replace something that is no model."""
    if not path.parent.is_dir():
        raise ValueError(f"Cannot save to {path}: the folder {path.parent} does not exist.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give a file name, such as model.safetensors.")
    if path.exists() and path.stat().st_size:
        try:
            _read_header(path)
        except ValueError:
            raise ValueError(
                f"{path} exists and is no gtutor model. Choose another name."
            ) from None


def load_model(path: str | Path) -> Network:
    """The model that `save_model` wrote, on the CPU and in evaluation mode."""
    path = Path(path)
    if not path.is_file():
        raise ValueError(f"There is no file {path}. `gtutor train NAME --out FILE` makes a model.")
    header = _read_header(path)
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer gtutor. Update gtutor to load it.")
    tensors = safetensors.torch.load(path.read_bytes())
    try:
        described = SimpleNamespace(
            features=Features(**_with_tuples(header["features"])),
            task=Task(**_with_tuples(header["task"])),
        )
        options = _ADDED.get(header["model"], {}) | _with_tuples(header["options"])
        model = build_model(header["model"], described, **options)
        model.load_state_dict(tensors)
        model.target_mean = [float(x) for x in header["target_mean"]]
        model.target_std = [float(x) for x in header["target_std"]]
        model.logit_correction = float(header["logit_correction"])
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"{path} does not describe a model that this gtutor can build ({error}). "
            f"Update gtutor, or train the model again."
        ) from error
    if "checksum" in header and header["checksum"] != _checksum(header, tensors):
        raise ValueError(f"{path} is damaged: its checksum is wrong. Copy it again, or train anew.")
    return model.eval()


def load_pretrained(dataset: str) -> Network:
    """The `gt` that ships with the course for "molhiv" or "bace": default recipe, seed 0."""
    found = sorted((shipped("data") / "checkpoints").glob("gt-*.safetensors"))
    paths = {path.stem.removeprefix("gt-"): path for path in found}
    if str(dataset).lower() not in paths:
        raise ValueError(f"No model ships for {dataset!r}. Choose {', '.join(paths)}.")
    return load_model(paths[dataset.lower()])


def _read_header(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["gtutor"])
        return header | {"format_version": int(header["format_version"])}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a gtutor model ({error}). Copy it again, or make one "
            f"with `gtutor train NAME --out FILE`."
        ) from error


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON turns tuples into lists; turn them back."""
    return {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
