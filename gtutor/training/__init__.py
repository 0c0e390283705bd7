"""Train a model, score it, save it and load it."""

from gtutor.training._cell import run_cell
from gtutor.training._checkpoints import load_model, load_pretrained, save_model
from gtutor.training._loop import Progress, train
from gtutor.training._metrics import bootstrap_interval, roc_auc
from gtutor.training._predict import evaluate, predict
from gtutor.training._recipe import Recipe

__all__ = [
    "Progress",
    "Recipe",
    "bootstrap_interval",
    "evaluate",
    "load_model",
    "load_pretrained",
    "predict",
    "roc_auc",
    "run_cell",
    "save_model",
    "train",
]
