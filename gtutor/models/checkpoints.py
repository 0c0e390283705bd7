"""Models on disk: safetensors with one JSON header. Loading one runs none of the file's code."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from gtutor.core.files import shipped, write_whole
from gtutor.models import earlier
from gtutor.models.examples import example_graph
from gtutor.models.network import Network, check_network, device_of, evaluating
from gtutor.models.registry import BUILT_IN, REGISTERED, SHIPPED, assemble, find_model, options_of
from gtutor.task import Coding, Features, Layout, Reading, Task

FORMAT_VERSION = 3
FINGERPRINTS = "gtutor.fingerprints"  # the one tensor that is no weight

Header = dict[str, Any]  # as JSON has it


def save_model(model: Network, path: str | Path) -> None:
    """Write `model` to `path`, with all that `load_model` needs to rebuild it, whole or not at all.

    The code of a model of your own is not saved. Register it again before you load the file.

    >>> model, path = load_pretrained("bace"), Path(mkdtemp(), "model.safetensors")
    >>> save_model(model, path)
    >>> ethanol = Graph.from_smiles("CCO")
    >>> torch.allclose(predict(load_model(path), ethanol), predict(model, ethanol))
    True
    """
    network = check_network(model)
    check_destination(Path(path))
    header, tensors = take_apart(network, (BUILT_IN | REGISTERED).get(network.name))
    if network.name not in BUILT_IN:
        header["class"] = type(getattr(network.body, "_orig_mod", network.body)).__name__
        header["probe"] = _probe(network)
    header["checksum"] = _checksum(header, tensors)
    write_whole(Path(path), safetensors.torch.save(tensors, {"gtutor": json.dumps(header)}))


def take_apart(
    model: Network, body: Callable[..., nn.Module] | None
) -> tuple[Header, dict[str, Tensor]]:
    """All that a file holds of a model whose class is `body`."""
    defaults = options_of(body) if body else {}
    options = {}
    for name, value in model.options.items():
        if _survives_json(value):
            options[name] = value
        elif name not in defaults or value != defaults[name]:  # a default needs no saving
            raise ValueError(
                f"The option {name}={value!r} cannot be saved. Make it a number, a string, a "
                f"boolean or a tuple of those. Meanwhile, torch.save(model.state_dict(), FILE) "
                f"keeps the weights."
            )
    header = {
        "format_version": FORMAT_VERSION,
        "model": model.name,
        "options": options,
        "features": vars(model.features),
        "task": vars(model.task),
    }
    tensors = {
        # Copies, as safetensors refuses tied weights; and without torch.compile's part of a name.
        name.replace("_orig_mod.", ""): tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in model.state_dict().items()
    }
    if model.edition:
        header["edition"] = model.edition
    if model.pretrained:
        header["pretrained"] = True
    if model.reading:
        header["reading"] = vars(model.reading)
    if model.layout:
        header["layout"] = vars(model.layout)
    if model.fingerprints is not None:
        tensors[FINGERPRINTS] = model.fingerprints
    return json.loads(json.dumps(header, default=lambda number: number.tolist())), tensors


def put_together(
    header: Header, tensors: dict[str, Tensor], body: Callable[..., nn.Module]
) -> Network:
    fields = _with_tuples(header["features"])
    fields.setdefault("words", bool(fields.get("real_columns")))  # older files knew no others
    features = Features(**fields)
    task = Task(**_with_tuples(header["task"]))
    options = _with_tuples(header["options"])
    weights = {name: x for name, x in tensors.items() if name != FINGERPRINTS}
    if header["format_version"] < FORMAT_VERSION or "edition" in header:
        model = earlier.rebuild(header, body, features, task, options, weights)
    else:
        model = assemble(header["model"], body, features, task, 0, options)
        model.load_state_dict(weights)
    model.pretrained = header.get("pretrained", False)
    model.fingerprints = tensors.get(FINGERPRINTS)
    if "reading" in header:
        model.reading = Reading(**_with_tuples(header["reading"]))
    if "layout" in header:
        stored = header["layout"]["codings"]
        codings = [Coding(name, tuple(categories), *rest) for name, categories, *rest in stored]
        model.layout = Layout(**_with_tuples(header["layout"] | {"codings": codings}))
    return model.eval()


def _survives_json(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_survives_json, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and _survives_json(x) for key, x in value.items())
    return value is None or type(value) in (bool, int, float, str)


def _probe(model: Network) -> list[float] | None:
    """The raw outputs on one fixed graph, by which loading sees if the code has changed."""
    if next(model.parameters()).dtype != torch.float32:
        return None  # it will be loaded in another precision
    graph = example_graph(model.features, nodes=8, bonds=9, seed=0)
    try:
        with evaluating(model), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return model(model.prepare(graph).to(device_of(model)))[0].tolist()
    except Exception:  # a model may be made for other graphs than this one, and can still be saved
        return None


def _checksum(header: Header, tensors: dict[str, Tensor]) -> str:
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
            _any_header(path)
        except ValueError:
            raise ValueError(
                f"{path} exists and is no gtutor model. Choose another name."
            ) from None


def load_model(path: str | Path) -> Network:
    """The model that `save_model` wrote to `path`, on the CPU and in evaluation mode.

    A model of your own must be registered first. The file never makes gtutor import anything.

    >>> path = Path(mkdtemp(), "model.safetensors")
    >>> save_model(build_model("gcn", load("bace"), width=8), path)
    >>> load_model(path).options["width"]  # the file holds the options too
    8
    """
    path = Path(path)
    header = read_header(path)
    tensors = safetensors.torch.load(path.read_bytes())
    body = _own_class(path, header) if "class" in header else None
    try:
        model = put_together(header, tensors, body or find_model(header["model"]))
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        if body:
            raise ValueError(
                f"{path} does not fit today's {header['class']} ({error}). Use the class as it "
                f"was when the model was saved, or train the model again."
            ) from error
        raise ValueError(
            f"{path} does not describe a model that this gtutor can build ({error}). "
            f"Update gtutor, or train the model again."
        ) from error
    if "checksum" in header and header["checksum"] != _checksum(header, tensors):
        raise ValueError(f"{path} is damaged: its checksum is wrong. Copy it again, or train anew.")
    if header.get("probe") and (now := _probe(model)):
        then = header["probe"]
        if not torch.allclose(torch.tensor(now), torch.tensor(then), 1e-3, 1e-3, equal_nan=True):
            raise ValueError(
                f"{header['class']} no longer computes what it did when {path} was saved, so its "
                f"predictions would differ. Use the class as it was, or train the model again."
            )
    return model


def _own_class(path: Path, header: Header) -> Callable[..., nn.Module]:
    """What is registered under the model's name, or else a registered class of its class's name."""
    name = str(header.get("model"))
    class_name = header["class"]
    if name in REGISTERED:
        return REGISTERED[name]
    for body in reversed(REGISTERED.values()):
        if getattr(body, "__name__", None) == class_name:
            return body
    raise ValueError(
        f"{path} holds the weights of {name!r}, a model of someone's own, and not its code. Call "
        f"register_model({name!r}, {class_name}) first, or give `gtutor predict` the file with "
        f"that class as --model-file FILE.py."
    )


def read_header(path: Path) -> Header:
    """What a checkpoint of this or an older gtutor says about itself."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}. `gtutor train NAME --out FILE` makes a model.")
    header = _any_header(path)
    if header["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a newer gtutor. Update gtutor to load it.")
    return header


def load_pretrained(dataset: str) -> Network:
    """The `gt` that ships with the course for the `dataset` "molhiv" or "bace".

    It was trained with the default recipe and seed 0.

    >>> model = load_pretrained("bace")
    >>> model.name, model.task.targets
    ('gt', ('active',))
    """
    found = sorted((shipped("data") / "checkpoints").glob("gt-*.safetensors"))
    paths = {path.stem.removeprefix("gt-"): path for path in found if path.stem not in SHIPPED}
    if str(dataset).lower() not in paths:
        raise ValueError(f"No model ships for {dataset!r}. Choose {', '.join(paths)}.")
    return load_model(paths[dataset.lower()])


def _any_header(path: Path) -> Header:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {})["gtutor"])
        return header | {"format_version": int(header["format_version"])}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a gtutor model ({error}). Copy it again, or make one "
            f"with `gtutor train NAME --out FILE`."
        ) from error


def _with_tuples(fields: Header) -> Header:
    """JSON turns tuples into lists; turn them back."""
    return {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
