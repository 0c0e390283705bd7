"""Whole models by name, their classes and layers, and the way in for a model of your own."""

from gtutor.models.body import Body, Readout, TooLarge
from gtutor.models.building import build_model
from gtutor.models.checking import check_model
from gtutor.models.dgt import DGT
from gtutor.models.exphormer import Exphormer
from gtutor.models.gcn import GCN
from gtutor.models.gine import GINE
from gtutor.models.gkat import GKAT
from gtutor.models.gps import GPS
from gtutor.models.graphormer import Graphormer
from gtutor.models.grit import GRIT
from gtutor.models.gt import GT, LargeGT
from gtutor.models.gt_forest import BlendedGT, DistilledGT
from gtutor.models.gt_reference import GTReference
from gtutor.models.mlp import MLP
from gtutor.models.nagphormer import NAGphormer
from gtutor.models.network import Network
from gtutor.models.pair_attention import PairAttention
from gtutor.models.parts.embedding import EdgeEmbedding, FeatureEmbedding
from gtutor.models.parts.layers import GraphTransformerLayer, TransformerLayer
from gtutor.models.parts.smoothing import smooth
from gtutor.models.pretrained import from_pretrained
from gtutor.models.registry import register_model
from gtutor.models.sapdgt import SAPDGT
from gtutor.models.sat import SAT, queries_and_keys
from gtutor.models.settings import Settings
from gtutor.models.sgformer import SGFormer, simple_attention

__all__ = [
    "DGT",
    "GCN",
    "GINE",
    "GKAT",
    "GPS",
    "GRIT",
    "GT",
    "MLP",
    "SAPDGT",
    "SAT",
    "BlendedGT",
    "Body",
    "DistilledGT",
    "EdgeEmbedding",
    "Exphormer",
    "FeatureEmbedding",
    "GTReference",
    "GraphTransformerLayer",
    "Graphormer",
    "LargeGT",
    "NAGphormer",
    "Network",
    "PairAttention",
    "Readout",
    "SGFormer",
    "Settings",
    "TooLarge",
    "TransformerLayer",
    "build_model",
    "check_model",
    "from_pretrained",
    "queries_and_keys",
    "register_model",
    "simple_attention",
    "smooth",
]
