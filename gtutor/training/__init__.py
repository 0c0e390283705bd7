"""Train a model, score it, save it and load it."""

from gtutor.models.checkpoints import load_model, load_pretrained, save_model
from gtutor.training.attribution import attribute
from gtutor.training.baselines import fingerprints, forest_scores
from gtutor.training.budget import run_cell
from gtutor.training.calibration import calibrate
from gtutor.training.gaussian_process import gaussian_process_scores, similarities
from gtutor.training.history import Progress
from gtutor.training.inference import embed, evaluate, predict
from gtutor.training.loop import train
from gtutor.training.metrics import average_precision, bootstrap_interval, roc_auc, score
from gtutor.training.network_rivals import label_propagation
from gtutor.training.pretraining import pretrain, pretraining_loss
from gtutor.training.ranking import link_ranks, mrr, score_pairs, top_links
from gtutor.training.recipe import Recipe, recipe_for
from gtutor.training.similarity import nearest_similarity, remember_molecules
from gtutor.training.verdicts import Report, report

__all__ = [
    "Progress",
    "Recipe",
    "Report",
    "attribute",
    "average_precision",
    "bootstrap_interval",
    "calibrate",
    "embed",
    "evaluate",
    "fingerprints",
    "forest_scores",
    "gaussian_process_scores",
    "label_propagation",
    "link_ranks",
    "load_model",
    "load_pretrained",
    "mrr",
    "nearest_similarity",
    "predict",
    "pretrain",
    "pretraining_loss",
    "recipe_for",
    "remember_molecules",
    "report",
    "roc_auc",
    "run_cell",
    "save_model",
    "score",
    "score_pairs",
    "similarities",
    "top_links",
    "train",
]
