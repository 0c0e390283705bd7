"""The world's airline routes of 2014, from OpenFlights. They ship with gtutor."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from gtutor.core.files import shipped
from gtutor.datasets.dataset import Dataset, random_split
from gtutor.datasets.nodes import node_dataset


def example_network() -> tuple[Path, Path]:
    """The paths of the routes' table and the airports', to try `read_network` on.

    >>> [path.name for path in example_network()]
    ['routes.csv', 'airports.csv']
    """
    folder = shipped("data") / "flights"
    return folder / "routes.csv", folder / "airports.csv"


def load_flights() -> Dataset:
    """An airport's class is its region. Its longitude and latitude are no features."""
    routes, airports = (pd.read_csv(path, keep_default_na=False) for path in example_network())
    ids = pd.Index(airports["id"])
    pairs = torch.stack([torch.tensor(ids.get_indexer(routes[end])) for end in routes], dim=1)
    regions = pd.Categorical(airports["region"].replace("", None))
    labels = torch.tensor(regions.codes).float()
    labels[labels < 0] = torch.nan
    data = node_dataset("flights", pairs, None, labels, random_split(len(ids)))
    places = torch.tensor(airports[["longitude", "latitude"]].to_numpy()).float()
    return replace(
        data,
        graph=data.graph.replace(coordinates=places),
        task=replace(data.task, targets=("region",), class_names=tuple(regions.categories)),
        ids=tuple(ids),
    )
