"""From a model's name and a data set to a model that is ready to train."""

from gtutor.models.network import Network
from gtutor.models.pretrained import from_pretrained
from gtutor.models.registry import SHIPPED, build_from, find_model
from gtutor.models.settings import Described


def build_model(name: str, dataset: Described, *, seed: int = 0, **options: object) -> Network:
    """A new model that fits the data set, with the options that suit its size and task.

    The names are mlp, gcn, gine, gt, gt-large, gt-pretrained, gt-reference, gt-distilled,
    gt+forest, sat, lsat, lsat-subgraph, graphormer, sapdgt, sapdgt-softmin, gps, gps-no-gnn, gkat,
    dgt, grit, exphormer, sgformer, nagphormer and pair-attention, and any that you have registered.

    `seed` decides the starting weights. `options` are the model's own, such as `width=64`;
    the result's `.options` lists them all. "gt-pretrained" is `from_pretrained`'s, and takes none.

    >>> import torch
    >>> from gtutor.datasets import from_graphs
    >>> from gtutor import Graph
    >>> data = from_graphs([Graph.from_smiles("C" * n) for n in range(1, 9)], torch.arange(8.0))
    >>> build_model("gcn", data, width=64).options
    {'width': 64, 'layers': 2, 'dropout': 0.1, 'batch_norm': True, 'pooling': ('mean',)}
    """
    body = find_model(name)
    if name not in SHIPPED:
        return build_from(name, body, dataset, seed, options)
    if options:
        raise ValueError(
            f"{name} has its weights already, so {next(iter(options))} cannot be set. Use gt, or "
            f"gt-large, which is the same model before pre-training."
        )
    return from_pretrained(name, dataset)
