"""Tests and results as JSON. Unlike a pickle it runs no code, and outlives torch's versions."""

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gtutor.classroom.values import Failure
from gtutor.graph import Graph


def dumps(value: object) -> bytes:
    return json.dumps(_encode(value), separators=(",", ":")).encode()


def loads(data: bytes) -> Any:
    return json.loads(data, object_hook=_decode)


def _encode(value: object) -> object:
    """JSON alone would turn a tuple into a list, and the key 1 into "1"."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(each) for each in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _encode(each) for key, each in value.items()}
    if isinstance(value, dict):
        return {"__dict__": _encode(list(value.items()))}
    if isinstance(value, tuple | set):
        return {"__set__" if isinstance(value, set) else "__tuple__": _encode(list(value))}
    if isinstance(value, Failure):
        return {"__failure__": str(value)}
    if isinstance(value, Graph):
        names = ["src", "dst", "num_nodes", "node_features", "edge_features", "positions", "sizes"]
        names += ["coordinates"] * (value.coordinates is not None)
        return {"__graph__": {name: _encode(getattr(value, name)) for name in names}}
    if isinstance(value, Tensor):
        array = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        content = base64.b64encode(array.tobytes()).decode()
        return {"__tensor__": [array.dtype.str, array.shape, content]}
    raise ValueError(
        f"A test's arguments must be tensors, Graphs, numbers, strings, or lists, tuples, sets or "
        f"dicts of those, not {type(value).__name__}."
    )


def _tensor(fields: list[Any]) -> Tensor:
    dtype, shape, content = fields
    return torch.tensor(np.frombuffer(base64.b64decode(content), dtype).reshape(shape))


_KINDS: dict[str, Callable[[Any], object]] = {
    "__dict__": dict,
    "__tuple__": tuple,
    "__set__": set,
    "__failure__": Failure,
    "__graph__": lambda fields: Graph(**fields),
    "__tensor__": _tensor,
}


def _decode(fields: dict[str, Any]) -> object:
    kind = next(iter(fields), "")
    return _KINDS[kind](fields[kind]) if kind in _KINDS else fields
