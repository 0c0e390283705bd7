"""Several processes that train one model, as `torchrun` starts them. Or else one alone."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from gtutor.training.loop import choose_device


class Processes(NamedTuple):
    rank: int  # this process's number
    size: int  # how many there are
    device: torch.device

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    @property
    def gpus(self) -> list[torch.device]:
        return [self.device] if self.device.type == "cuda" else []

    def shared(self, model: nn.Module) -> nn.Module:
        """A model whose `backward` takes the mean of all the processes' gradients."""
        if self.size == 1:
            return model
        return DistributedDataParallel(model, broadcast_buffers=False, find_unused_parameters=True)

    def share_of(self, ids: Tensor) -> tuple[Tensor, float]:
        """This process's part of a batch, and the weight that makes that mean the whole batch's."""
        own = ids.tensor_split(self.size)[self.rank]
        return own if len(own) else ids[:1], len(own) * self.size / len(ids)


@contextlib.contextmanager
def joined(device: str) -> Iterator[Processes]:
    where = choose_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes(0, 1, where)
        return
    if where.type == "cuda":
        torch.cuda.set_device(where := choose_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    is_ours = not distributed.is_initialized()
    if is_ours:
        distributed.init_process_group("nccl" if where.type == "cuda" else "gloo")
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size(), where)
    finally:
        if is_ours:
            distributed.destroy_process_group()
