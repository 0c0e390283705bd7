"""Tests and results as JSON. Unlike a pickle it runs no code, and outlives torch's versions."""

import base64
import json
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gtutor.graph import Graph


def dumps(value: object) -> bytes:
    return json.dumps(value, default=_encode, separators=(",", ":")).encode()


def loads(data: bytes) -> Any:
    return json.loads(data, object_hook=_decode)


def _encode(value: object) -> dict[str, object]:
    if isinstance(value, Graph):
        names = ("src", "dst", "num_nodes", "node_features", "edge_features", "positions", "sizes")
        return {"__graph__": {name: getattr(value, name) for name in names}}
    if isinstance(value, Tensor):
        array = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        content = base64.b64encode(array.tobytes()).decode()
        return {"__tensor__": [array.dtype.str, array.shape, content]}
    raise ValueError(
        f"A test's arguments must be tensors, Graphs, numbers, strings or lists of those, "
        f"not {type(value).__name__}."
    )


def _decode(fields: dict[str, Any]) -> object:
    if "__graph__" in fields:
        return Graph(**fields["__graph__"])
    if "__tensor__" in fields:
        dtype, shape, content = fields["__tensor__"]
        return torch.tensor(np.frombuffer(base64.b64decode(content), dtype).reshape(shape))
    return fields
