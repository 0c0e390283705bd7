"""Graph transformer layers, and whole models by name."""

from gtutor.models._embedding import FeatureEmbedding
from gtutor.models._layers import GraphTransformerLayer, TransformerLayer
from gtutor.models._network import Network, TooLarge
from gtutor.models._sat import queries_and_keys
from gtutor.models._table import build_model

__all__ = [
    "FeatureEmbedding",
    "GraphTransformerLayer",
    "Network",
    "TooLarge",
    "TransformerLayer",
    "build_model",
    "queries_and_keys",
]
