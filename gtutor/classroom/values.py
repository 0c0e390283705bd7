"""What an answer may return, in one form for each kind, and how two such values differ."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from gtutor.exercises.closeness import close

# Numbers of a regular shape are a tensor, however they came. A dict's keys are their reprs.
Value: TypeAlias = "Tensor | str | list[Value] | dict[str, Value] | None"
MAX_ENTRIES = 2_000_000  # of one tensor, list or text


class Failure(Exception):
    """Why an answer gave no value, in words for the student."""


def as_value(thing: object) -> Value:
    """Raises Failure. A list and a tuple are alike, and a set is its sorted list."""
    if isinstance(thing, np.ndarray):
        thing = thing.tolist() if thing.dtype.kind in "OU" else torch.tensor(thing.copy())
    if isinstance(thing, nn.Module):
        layers = [repr(layer) for layer in thing.modules() if not list(layer.children())]
        thing = {"layers": layers, "shapes": [list(p.shape) for p in thing.parameters()]}
    if isinstance(thing, Sequence | Set | Mapping) and len(thing) > MAX_ENTRIES:
        raise Failure(f"Your result has {len(thing):,} entries, which is far too many.")
    if thing is None or isinstance(thing, str):
        return thing
    if isinstance(thing, Mapping):
        return {repr(_key(key)): as_value(each) for key, each in thing.items()}
    if isinstance(thing, Set):
        return as_value(sorted(map(_key, thing)))  # type: ignore[type-var]
    if isinstance(thing, Sequence) and not all(isinstance(each, int | float) for each in thing):
        parts = [as_value(each) for each in thing]
        tensors = [part for part in parts if isinstance(part, Tensor)]
        if len(tensors) < len(parts) or len({tensor.shape for tensor in tensors}) > 1:
            return parts
        thing = torch.stack(tensors)
    return _as_tensor(thing)


def _as_tensor(thing: object) -> Tensor:
    try:
        tensor = torch.as_tensor(thing).detach().cpu()
    except (TypeError, ValueError, RuntimeError):
        raise Failure(f"Your result holds a {type(thing).__name__}, which is no value.") from None
    if tensor.layout != torch.strided or tensor.is_complex():
        raise Failure("Your result should be a plain tensor, not a sparse or complex one.")
    if tensor.numel() > MAX_ENTRIES:
        raise Failure(f"Your result has shape {list(tensor.shape)}, which is far too large.")
    return tensor


def _key(key: object) -> object:
    """3, 3.0 and tensor(3) are one key."""
    if isinstance(key, Tensor | np.generic):
        key = key.tolist()
    if isinstance(key, tuple | list):
        return tuple(map(_key, key))
    if isinstance(key, frozenset):
        return tuple(sorted(map(_key, key)))  # type: ignore[type-var]
    return int(key) if isinstance(key, int | float) and key % 1 == 0 else key


def nearly(got: Tensor, expected: Tensor) -> bool:
    """Equal but for rounding, which never makes one whole number into another."""
    equal = close(got, expected)
    if not expected.is_floating_point():
        equal &= (got.double() - expected.double()).abs() < 0.5
    return bool(equal.all())


def difference(
    got: Value,
    expected: Value,
    equal: Callable[[Tensor, Tensor], bool] = nearly,
    where: str = "result",
) -> str:
    """The first thing in which two values differ, or "" if there is none."""
    if isinstance(got, Tensor) and isinstance(expected, Tensor):
        if got.shape != expected.shape:
            has, wanted = list(got.shape), list(expected.shape)
            return f"Your `{where}` has shape {has}, but should have {wanted}."
        return "" if equal(got, expected) else f"The numbers in your `{where}` are not right."
    got, expected = _as_parts(got), _as_parts(expected)
    if isinstance(got, dict) and isinstance(expected, dict):
        if odd := sorted(got.keys() ^ expected.keys()):
            verb = "should not have" if odd[0] in got else "lacks"
            return f"Your `{where}` {verb} the key {odd[0][:100]}."
        pairs = [(key, got[key], expected[key]) for key in expected]
    elif isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        pairs = [(str(i), a, b) for i, (a, b) in enumerate(zip(got, expected, strict=True))]
    elif form_of(got) != form_of(expected):
        return f"Your `{where}` is {form_of(got)}, but should be {form_of(expected)}."
    else:
        return "" if got == expected else f"Your `{where}` is not the right text."
    found = (difference(a, b, equal, f"{where}[{key}]") for key, a, b in pairs)
    return next(filter(None, found), "")


def _as_parts(value: Value) -> Value:
    return list(value) if isinstance(value, Tensor) and value.dim() else value


def same(a: object, b: object) -> bool:
    """Of two results, each a value or a Failure."""
    if isinstance(a, Failure) or isinstance(b, Failure):
        return type(a) is type(b)
    return not difference(a, b)  # type: ignore[arg-type]


def form_of(value: Value) -> str:
    """What a student may be told of a value without giving it away."""
    if isinstance(value, Tensor):
        return "one number" if value.numel() == 1 else f"numbers in the shape {list(value.shape)}"
    if isinstance(value, list):
        return f"a list or tuple of {len(value)}"
    return "None" if value is None else "text" if isinstance(value, str) else "a dict"


class Shown:
    """A value as Python would write it, for the display of a failing case."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __repr__(self) -> str:
        value = self.value
        if isinstance(value, Tensor):
            return repr(
                (value.double().round(decimals=4) if value.is_floating_point() else value).tolist()
            )
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {Shown(each)}" for key, each in value.items()) + "}"
        return repr([Shown(each) for each in value] if isinstance(value, list) else value)
