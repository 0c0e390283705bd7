"""What a call costs, in time and in memory."""

import timeit
import weakref
from collections.abc import Callable

from torch import Tensor, UntypedStorage
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

__all__ = ["megabytes", "milliseconds"]


def milliseconds(function: Callable[..., object], /, *args: object, **kwargs: object) -> float:
    """The time that `function(*args, **kwargs)` takes on the CPU: the best of three calls.

    >>> import time
    >>> milliseconds(time.sleep, 0.02) > 10  # it is about 20
    True
    """
    return 1000 * min(timeit.repeat(lambda: function(*args, **kwargs), number=1, repeat=3))


def megabytes(function: Callable[..., object], /, *args: object, **kwargs: object) -> float:
    """The most memory that the tensors made by `function(*args, **kwargs)` hold at one time.

    Its inputs do not count. A megabyte is a million bytes.

    >>> x = torch.ones(1000, 8)
    >>> megabytes(torch.matmul, x, x.T)  # [1000, 1000] floats, of 4 bytes each
    4.0
    """
    with _Ledger() as ledger:
        function(*args, **kwargs)
    return ledger.peak / 1e6


class _Ledger(TorchDispatchMode):
    """Sees the result of every torch operation, and notes when its storage is freed."""

    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        result = func(*args, **kwargs or {})
        given = {storage.data_ptr() for storage in _storages((args, kwargs))}
        for storage in _storages(result):
            if (address := storage.data_ptr()) not in given and address not in self.live:
                self.live[address] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, address, None)
        self.peak = max(self.peak, sum(self.live.values()))
        return result


def _storages(tree: object) -> list[UntypedStorage]:
    # A sparse tensor has no storage of its own, but the tensors that it was made of are counted.
    dense = [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor) and not leaf.is_sparse]
    return [tensor.untyped_storage() for tensor in dense]
