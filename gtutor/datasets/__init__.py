"""Real data sets by name, your own tables and graphs, and the result tables of the course."""

from gtutor.datasets.bace import example_table
from gtutor.datasets.catalogue import load
from gtutor.datasets.corpus import Corpus, read_corpus
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.download import DataUnavailable
from gtutor.datasets.flights import example_network
from gtutor.datasets.for_lessons import load_or_fall_back, load_results
from gtutor.datasets.linking import link_task
from gtutor.datasets.networks import from_networkx
from gtutor.datasets.own_graphs import from_graphs
from gtutor.datasets.probes import probe
from gtutor.datasets.protein import load_ubiquitin
from gtutor.datasets.pyg import from_pyg
from gtutor.datasets.reading.reader import read_molecules
from gtutor.task import Features, Reading, Task

__all__ = [
    "Corpus",
    "DataUnavailable",
    "Dataset",
    "Features",
    "Reading",
    "Task",
    "example_network",
    "example_table",
    "from_graphs",
    "from_networkx",
    "from_pyg",
    "link_task",
    "load",
    "load_or_fall_back",
    "load_results",
    "load_ubiquitin",
    "probe",
    "read_corpus",
    "read_molecules",
]
