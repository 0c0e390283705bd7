"""Train a model, score it, save it and load it."""

from gtutor.training._attribute import attribute
from gtutor.training._baselines import fingerprints, forest_scores
from gtutor.training._calibrate import calibrate
from gtutor.training._cell import run_cell
from gtutor.training._checkpoints import load_model, load_pretrained, save_model
from gtutor.training._loop import Progress, train
from gtutor.training._metrics import bootstrap_interval, roc_auc, score
from gtutor.training._predict import evaluate, predict
from gtutor.training._recipe import Recipe, recipe_for
from gtutor.training._report import Report, report

__all__ = [
    "Progress",
    "Recipe",
    "Report",
    "attribute",
    "bootstrap_interval",
    "calibrate",
    "evaluate",
    "fingerprints",
    "forest_scores",
    "load_model",
    "load_pretrained",
    "predict",
    "recipe_for",
    "report",
    "roc_auc",
    "run_cell",
    "save_model",
    "score",
    "train",
]
