"""`gt-pretrained`: its checkpoint, and what it cost. If it is stopped, it goes on where it was."""

import time
from functools import cache
from pathlib import Path

import torch

from experiments.corpus import corpus
from experiments.runner import Row
from gtutor.core.files import shipped
from gtutor.datasets import load, read_corpus
from gtutor.datasets.download import cache_folder
from gtutor.training import Progress, pretrain, save_model
from gtutor.training.pretraining import PRETRAINING
from gtutor.training.resuming import work_folder

CHECKPOINT = shipped("data") / "checkpoints" / "gt-pretrained.safetensors"


@cache
def molecules() -> list[str]:
    return corpus(load("chembl_sample").smiles, load("zinc_subset").smiles)


def jobs(done: list[Row]) -> list[Row]:
    return [{"seed": 0}]


def row(seed: int) -> Row:
    cache_folder().mkdir(parents=True, exist_ok=True)
    out = cache_folder() / CHECKPOINT.name
    data = read_corpus(molecules(), cache=work_folder(out))
    history = []

    def follow(progress: Progress) -> None:
        if progress.valid is not None:
            history.append(progress)
            print(progress, flush=True)

    start = time.process_time()
    # A CPU with its own instructions for bfloat16 is almost twice as fast with it.
    about_cpu = Path("/proc/cpuinfo")
    has_bfloat16 = about_cpu.exists() and "avx512_bf16" in about_cpu.read_text()
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
        model = pretrain(data, seed=seed, device="cpu", out=out, callback=follow)
    model.name = "gt-pretrained"
    save_model(model.half(), CHECKPOINT)
    return {
        "molecules": len(data),
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "epochs": PRETRAINING.epochs,
        "loss": history[-1].loss,
        "valid": history[-1].valid,
        "cpu_seconds": round(time.process_time() - start),
    }
