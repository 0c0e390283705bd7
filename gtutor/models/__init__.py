"""Graph transformer layers, and whole models by name."""

from gtutor.models.network import Network, TooLarge
from gtutor.models.parts.embedding import FeatureEmbedding
from gtutor.models.parts.layers import GraphTransformerLayer, TransformerLayer
from gtutor.models.registry import build_model
from gtutor.models.sat import queries_and_keys

__all__ = [
    "FeatureEmbedding",
    "GraphTransformerLayer",
    "Network",
    "TooLarge",
    "TransformerLayer",
    "build_model",
    "queries_and_keys",
]
