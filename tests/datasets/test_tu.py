import networkx as nx
import pytest
import torch

from gtutor.datasets import load
from gtutor.datasets.tu import TU, read_tu

FILES = {
    "A": "1, 2\n2, 1\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n2\n3\n3\n",
    "graph_labels": "-1\n1\n-1\n",
    "node_labels": "1\n2\n3\n1\n1\n",
    "edge_labels": "0\n0\n1\n1\n",
}


def toy(folder, **changes):
    for part, text in (FILES | changes).items():
        (folder / f"TOY_{part}.txt").write_bytes(text.encode())
    return read_tu("TOY", (3, 5, 4), True, folder)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_small_set_in_the_official_format(tmp_path, line_end):
    dataset = toy(tmp_path, **{part: text.replace("\n", line_end) for part, text in FILES.items()})
    assert (dataset.graph.src.tolist(), dataset.graph.sizes.tolist()) == ([0, 1, 3, 4], [2, 1, 2])
    assert dataset.labels[:, 0].tolist() == [0, 1, 0]
    assert dataset.graph.node_features[:, 0].tolist() == [0, 1, 2, 0, 0]
    assert (dataset.features.node_sizes, dataset.features.edge_sizes) == ((3,), (2,))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": "1, 2\n"}, "TOY_A.txt has"),
        ({"A": "1, 2\n2, 3\n4, 5\n5, 4\n"}, "joins two graphs"),
        ({"graph_indicator": "1\n2\n1\n3\n3\n"}, "in order"),
        ({"graph_labels": "0\n1\n2\n"}, "3 classes"),
    ],
)
def test_damaged_files_are_named(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        toy(tmp_path, **change)


@pytest.mark.parametrize("source", TU, ids=lambda source: source.name)
def test_real_set_equals_a_line_by_line_reading(source):
    if source.find() is None:
        pytest.skip(f"needs {source.folder} in GTUTOR_DATA")
    dataset = load(source.name.upper())
    stem = source.find() / source.folder
    g = nx.read_edgelist(f"{stem}_A.txt", delimiter=",", nodetype=int, create_using=nx.DiGraph)
    ours = zip((dataset.graph.src + 1).tolist(), (dataset.graph.dst + 1).tolist(), strict=True)
    assert sorted(ours) == sorted(g.edges)
    labels = [int(x) for x in stem.with_name(f"{stem.name}_graph_labels.txt").read_text().split()]
    assert dataset.labels[:, 0].tolist() == [label == max(labels) for label in labels]
    assert torch.cat(list(dataset.split.values())).sort().values.tolist() == list(
        range(len(labels))
    )
    assert len(dataset.split["test"]) == round(0.15 * len(labels))
