"""Real data sets by name, your own tables and graphs, and the result tables of the course."""

from gtutor.datasets._bace import example_table
from gtutor.datasets._dataset import Dataset
from gtutor.datasets._download import DataUnavailable
from gtutor.datasets._own_graph import from_networkx
from gtutor.datasets._own_table import read_molecules
from gtutor.datasets._protein import load_ubiquitin
from gtutor.datasets._results import load_results
from gtutor.datasets._table import load, load_or_fall_back

__all__ = [
    "DataUnavailable",
    "Dataset",
    "example_table",
    "from_networkx",
    "load",
    "load_or_fall_back",
    "load_results",
    "load_ubiquitin",
    "read_molecules",
]
