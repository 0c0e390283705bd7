"""From a model's name and a data set to a model that is ready to train."""

from gtutor.models.network import Network
from gtutor.models.pretrained import from_pretrained
from gtutor.models.registry import SHIPPED, build_from, find_model
from gtutor.models.settings import Described


def build_model(name: str, dataset: Described, *, seed: int = 0, **options: object) -> Network:
    """A new `Network` for a `Dataset` or `Corpus`, with options that suit its size and task.

    `name` is one of mlp, gcn, gine, gt, gt-large, gt-pretrained, gt-reference, gt-distilled,
    gt+forest, sat, lsat, lsat-subgraph, graphormer, sapdgt, sapdgt-softmin, gps, gps-no-gnn, gkat,
    dgt, grit, exphormer, sgformer, nagphormer and pair-attention, or one that you gave to
    `register_model`.

    `dataset` gives the inputs and the outputs. `seed` decides the starting weights. `options` are
    the model's own, such as `width=64`; the result's `.options` lists them all. "gt-pretrained" is
    `from_pretrained`'s, and takes none. Many models share these:

    - `width` is the length of a node's vector, which is shared out among the attention's `heads`.
    - `layers` is the number of layers.
    - `dropout` is the chance that training drops an entry.
    - `encoding` is "random_walk" for `random_walk_pe`, "laplacian" for `laplacian_pe`, or "none".
      It has `encoding_size` columns, and `rings` adds `ring_pe` for rings of 3 to 8 nodes.
    - `num_features` is the number of `random_features` in linear attention.
    - `max_nodes` is the size above which a graph raises `TooLarge`.
    - `pooling` has some of "sum", "mean" and "max", as in a `Readout`.

    A model's class also takes `features`, the data set's `Features`, which this function passes on.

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
