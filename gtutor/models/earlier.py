"""Open a checkpoint of format 1 or 2, whose model must go on computing what it did.

It is built from today's classes, and then `RESTORERS` puts back each part that has changed since.
That goes by a part's class, so it also serves a model of one's own that is made from ours.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gtutor.core.segments import sparse_product
from gtutor.graph import Graph
from gtutor.models.exphormer import TO_VIRTUAL, Exphormer
from gtutor.models.gine import GINELayer
from gtutor.models.gps import GPS
from gtutor.models.gt import GT
from gtutor.models.network import Network
from gtutor.models.parts.gin import GIN, neighbours
from gtutor.models.parts.layers import NodeBatchNorm, SelfAttention
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.parts.smoothing import gcn_matrix
from gtutor.models.registry import assemble, class_of, options_of
from gtutor.models.sapdgt import SAPDGT
from gtutor.models.sat import SAT, Extractor
from gtutor.models.sgformer import SGFormer
from gtutor.task import Features, Task

# Options that older files lack, with the values that give those their old behaviour.
ADDED: dict[str, dict[str, object]] = {
    "gt": {"rings": False, "virtual_node": False},
    "gps": {"encoding_norm": False},
    "gps-no-gnn": {"encoding_norm": False},
    "graphormer": {"local_start": True},
}
# Options that older files have, and today's classes do not.
RETIRED = {GT: ["bond_table"], SAT: ["gine", "join_layers"], GPS: ["gine"], SAPDGT: ["degrees"]}


class Stored(NamedTuple):
    """What a file says about one part of its model."""

    options: dict[str, object]  # the whole model's
    weights: dict[str, Tensor]  # the whole model's
    prefix: str  # of this part's weights

    def has(self, name: str) -> bool:
        return self.prefix + name in self.weights


def rebuild(
    header: dict[str, Any],
    body: Callable[..., nn.Module],
    features: Features,
    task: Task,
    options: dict[str, object],
    weights: dict[str, Tensor],
) -> Network:
    options = ADDED.get(header["model"], {}) | options
    ancestors = getattr(class_of(body), "__mro__", ())
    retired = {name for cls in ancestors for name in RETIRED.get(cls, [])} - options_of(body).keys()
    current = {name: value for name, value in options.items() if name not in retired}
    model = assemble(header["model"], body, features, task, 0, current)
    model.options |= options  # so that saving it again loses nothing
    model.edition = header.get("edition", header["format_version"])
    for name, part in list(model.named_modules()):
        for cls, restore in RESTORERS.items():
            if isinstance(part, cls):
                restore(part, Stored(options, weights, f"{name}."))
    if "target_mean" in header:  # the scale was not yet among the weights
        model.set_scale(header["target_mean"], header["target_std"], header["logit_correction"])
        model.scale.smoothing.fill_(header.get("smoothing", 0))
        weights |= model.scale.state_dict(prefix="scale.")
    model.load_state_dict(weights)
    return model


def _messages(body: SAT | GPS, stored: Stored) -> None:
    """They had a ReLU only with `gine`."""
    for part in body.modules():
        if isinstance(part, GIN) and not stored.options.get("gine"):
            part.activation = nn.Identity()


class LastLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, joined: Tensor) -> Tensor:
        return joined[:, -self.width :]


def _extractor(extractor: Extractor, stored: Stored) -> None:
    if not stored.has("join.weight"):
        extractor.join = LastLayer(extractor.norm.num_features)


def _encoding(position: PositionEmbedding, stored: Stored) -> None:
    normed = stored.has("norm.weight")
    position.norm = NodeBatchNorm(position.in_features) if normed else nn.Identity()


def _sapdgt(body: SAPDGT, stored: Stored) -> None:
    """It could lack the degrees, and its attention held the layer's last projection."""
    stored.weights.setdefault(f"{stored.prefix}degree", torch.zeros_like(body.degree))
    for key in [key for key in stored.weights if key.startswith(f"{stored.prefix}layers.")]:
        stored.weights[key.replace(".attention.out.", ".out.")] = stored.weights.pop(key)


class EarlierExphormer(Exphormer):
    """An edge's vector is added to key and value, and virtual nodes go through every part."""

    attentions: nn.ModuleList

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        longer = graph.derived
        assert longer is not None and longer.edge_features is not None
        kinds = longer.edge_features.clamp(max=TO_VIRTUAL)  # both directions had one vector
        place = self.places(graph)
        own = longer.replace(
            src=place[graph.src], dst=place[graph.dst], edge_features=graph.edge_features
        )
        near = neighbours(own, self.features, h.dtype)
        h = self.first_vectors(graph, h + self.position.embed(graph))
        for layer, attention in zip(self.layers, self.attentions, strict=True):
            far = attention(longer, h, e=self.kinds, kinds=kinds)
            h = layer.norm1(h + layer.dropout(layer.gnn(h, near) + far))
            h = layer.norm2(h + layer.dropout(layer.ffn(h)))
        return h.index_select(0, place)


def _exphormer(body: Any, stored: Stored) -> None:
    heads, dim = body.layers[0].attention.shape
    dropout = body.layers[0].dropout.p
    del body.bond
    body.attentions = nn.ModuleList(
        SelfAttention(body.width, heads, dim, bias=True, dropout=0.0, backend="auto")
        for _ in body.layers
    )
    body.layers = nn.ModuleList(GINELayer(body.features, body.width, dropout) for _ in body.layers)
    if "degree" not in stored.options and body.degree == options_of(Exphormer)["degree"]:
        body.degree = 4
    _descend_from(EarlierExphormer, body)


class EarlierSGFormer(SGFormer):
    """Each layer of the GCN adds its own input, and the GCN's share is 0.8."""

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)
        far = self.norm(h + self.attend(graph, h)).relu()
        average = gcn_matrix(graph.src, graph.dst, h)
        for layer in self.layers:
            h = h + layer(sparse_product(average, h))
        return 0.8 * h + 0.2 * far


def _sgformer(body: SGFormer, stored: Stored) -> None:
    del body.start_far, body.start_near
    if "attention" not in stored.options and body.attention == "matrix":
        body.attention = "node"
    _descend_from(EarlierSGFormer, body)


def _descend_from(earlier: type[nn.Module], body: nn.Module) -> None:
    """In a subclass of someone's own, `super()` then leads to the earlier class."""
    own = type(body)
    body.__class__ = earlier if issubclass(earlier, own) else type(own.__name__, (own, earlier), {})


RESTORERS: dict[type[nn.Module], Callable[[Any, Stored], None]] = {
    SAT: _messages,
    GPS: _messages,
    Extractor: _extractor,
    PositionEmbedding: _encoding,
    SAPDGT: _sapdgt,
    Exphormer: _exphormer,
    SGFormer: _sgformer,
}
