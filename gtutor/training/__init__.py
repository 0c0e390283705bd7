"""Train a model, score it, save it and load it."""

from gtutor.training._checkpoints import load_model, load_pretrained, save_model
from gtutor.training._loop import Progress, Recipe, train
from gtutor.training._metrics import bootstrap_interval, roc_auc
from gtutor.training._predict import evaluate, predict

__all__ = [
    "Progress",
    "Recipe",
    "bootstrap_interval",
    "evaluate",
    "load_model",
    "load_pretrained",
    "predict",
    "roc_auc",
    "save_model",
    "train",
]
