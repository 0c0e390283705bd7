"""Graph transformer layers, and whole models by name."""

from gtutor.models._embedding import FeatureEmbedding
from gtutor.models._layers import GraphTransformerLayer, TransformerLayer
from gtutor.models._network import Network
from gtutor.models._table import build_model

__all__ = [
    "FeatureEmbedding",
    "GraphTransformerLayer",
    "Network",
    "TransformerLayer",
    "build_model",
]
