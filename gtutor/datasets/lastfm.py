"""LastFM-Asia (Rozemberczki and Sarkar 2020): users, who follow each other, and their countries."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from gtutor.datasets.dataset import Dataset, random_split
from gtutor.datasets.download import Source
from gtutor.datasets.nodes import node_dataset

EDGES, TARGET, FEATURES = (f"lastfm_asia_{x}" for x in ("edges.csv", "target.csv", "features.json"))


def read_lastfm(name: str, counts: tuple[int, int], folder: Path) -> Dataset:
    """`counts` are the users and pairs that a whole copy has. A feature is an artist they like."""
    users, count = counts
    pairs = pd.read_csv(folder / EDGES, dtype="int64")[["node_1", "node_2"]]
    countries = pd.read_csv(folder / TARGET, dtype="int64").sort_values("id")
    if len(pairs) != count or countries["id"].tolist() != list(range(users)):
        raise ValueError(f"it has {len(countries)} users and {len(pairs)} pairs, not {counts}")
    features = None
    if not name.endswith("_structure"):
        liked = json.loads((folder / FEATURES).read_text(encoding="utf-8"))
        likes = [(user, artist) for user in range(users) for artist in liked[str(user)]]
        rows, artists = torch.tensor(likes).T
        features = torch.zeros(users, int(artists.max()) + 1)
        features[rows, artists] = 1
    labels = torch.tensor(countries["target"].to_numpy())
    return node_dataset(name, torch.tensor(pairs.to_numpy()), features, labels, random_split(users))


def source(name: str, counts: tuple[int, int] = (7_624, 27_806)) -> Source:
    return Source(
        name=name,
        folder=name,
        url="https://snap.stanford.edu/data/lastfm_asia.zip",
        folder_in_archive="lasftm_asia",  # as the archive spells it
        files=(EDGES, TARGET) if name.endswith("_structure") else (EDGES, TARGET, FEATURES),
        read=partial(read_lastfm, name, counts),
        other_folders=("lastfm_asia",),
    )


LASTFM = [source("lastfm_asia"), source("lastfm_asia_structure")]
