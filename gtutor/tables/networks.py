"""Someone's own network, from a table of edges and a table of nodes, as a Dataset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.datasets.nodes import STAND_INS, from_structure, identities
from gtutor.datasets.own_graphs import are_words, features_of
from gtutor.datasets.reading.header import plain
from gtutor.datasets.reading.numbers import Style, check_choices
from gtutor.datasets.splits import balanced_split
from gtutor.graph import Graph
from gtutor.tables.codings import features_by
from gtutor.tables.edges import EdgeTable, both_ways
from gtutor.tables.nodes import NodeTable
from gtutor.tables.plain import PlainTable
from gtutor.task import Kind, Layout, Task

if TYPE_CHECKING:
    from gtutor.models import Network

# Numbers for a node's place in the network, by which a model can tell its communities apart.
BESIDE_FEATURES = 16
UNLABELLED = Task("node", "regression", (), "mae")


def read_network(
    edges: str | Path,
    nodes: str | Path | None = None,
    target: str | None = None,
    *,
    id: str | None = None,
    ends: Sequence[str] | None = None,
    header: bool | None = None,
    weight: str | None = None,
    directed: bool | None = None,
    ignore: str | Sequence[str] | None = None,
    split: str | None = None,
    kind: Kind | None = None,
    decimal: str | None = None,
    censored: str | None = None,
    log: bool = False,
    encoding: str | None = None,
    like: Network | None = None,
) -> Dataset:
    """A network from a table of edges, and perhaps one of nodes (CSV, TSV, spaces or xlsx).

    With a `target` it is a node task, and `link_task` makes a link task of it in any case. The
    nodes keep their table's order, and `.ids` has their names, as text. `.layout` says what was
    taken as what, and `.notes` what was left out. Where a file is ambiguous, the error names the
    argument that settles it.

    >>> read_network(*example_network(), target="region").task.class_names
    ('Africa', 'America', 'Asia', 'Europe', 'Oceania')

    Args:
        edges: the file with a row for each edge, which names its two nodes.
        nodes: the file with a row for each node. With none, the nodes are those that the edges
            name.
        target: the nodes' column of labels, which may have gaps. Their other columns are features.
        id: the nodes' column of ids. By default it is the one that has the edges' ids.
        ends: the edges' two columns, such as ("caller", "callee") or ("column 3", "column 5").
        header: whether the edges' first row holds names.
        weight: the edges' column of weights. By default it is one named weight, or the third of
            three with no names.
        directed: whether an edge runs one way only. By default, what the file says or shows.
        ignore: the names of columns to leave out, in either table.
        split: the nodes' column that says train, valid or test. By default it is 70 / 15 / 15.
        kind, decimal, censored, log, encoding: as for `read_molecules`.
        like: a model. The files are read as its own were, for it to predict from.
    """
    check_choices(kind, decimal, censored, log)
    style = Style("regression" if log else kind, decimal, censored, None, None, log, None)
    plainly = style._replace(kind=None, log=False)
    if like is not None and like.layout is None:
        raise ValueError(f"This {like.name} was not trained on a network's files, with --edges.")
    old = None if like is None else like.layout
    if nodes is None and (target or id or split or (old and old.codings)):
        raise ValueError("That needs the table of nodes too: NODES.csv --edges EDGES.csv.")
    node_table = None if nodes is None else NodeTable(nodes, encoding)
    edge_table, numbers, id_column = _matched(node_table, edges, encoding, ends, header, id, old)
    ignored = _ignored(
        [ignore] if isinstance(ignore, str) else ignore or (), edge_table, node_table
    )

    if old:
        if (weight and not old.weight) or directed not in (None, old.directed):
            raise ValueError(
                f"The model's own network decides that. {old.describe().splitlines()[0]}."
            )
        directed = old.directed
    weight_column = _weight_column(edge_table, weight, ignored[0], old)
    signed = like is None or not (like.features.weighted or like.features.directed)
    numbered = edge_table.checked(numbers, str(nodes))
    weights = None if weight_column is None else edge_table.weights(weight_column, plainly, signed)
    graph, directed = _graph(edge_table, numbered, len(numbers), weight_column, weights, directed)

    labels, task = torch.zeros(len(numbers), 0), UNLABELLED
    parts: dict[str, Tensor] = {}
    found = []
    if node_table is not None:
        lone = graph.dst.bincount(minlength=len(numbers)) == 0
        node_table.check_lone(list(numbers), lone.nonzero()[:, 0].tolist())
        likely = node_table.likely_decimal()
        style, plainly = (each._replace(likely_decimal=likely) for each in (style, plainly))
        taken = [id_column, *ignored[1], *(node_table.find(x) for x in (target, split) if x)]
        if target:
            if node_table.find(target) == id_column:
                raise ValueError(f"{target!r} holds the nodes' ids, so it is no target.")
            labels, task = node_table.labels(node_table.find(target), style)
            if split:
                parts = node_table.split(node_table.find(split), labels, task)
            else:
                parts = balanced_split(labels, task)
        if old:
            if read := [x.name for x in old.codings if node_table.find(x.name) in taken]:
                raise ValueError(
                    f"The model reads {read[0]!r} as a feature, so that cannot be the target or be "
                    f"left out. Train a new model."
                )
            columns = ((x, node_table.column(node_table.find(x.name))) for x in old.codings)
            found = [(x, features_by(x, column, plainly)) for x, column in columns]
        else:
            found = node_table.features(taken, plainly)

    x = torch.cat([torch.zeros(len(numbers), 0), *(each for _, each in found)], dim=1)
    words = are_words(x, len(parts.get("train", ()))) if like is None else like.features.words
    stand_ins = 0 if words else BESIDE_FEATURES if found else STAND_INS
    if stand_ins:
        places = from_structure(graph, identities(numbers)[:, :stand_ins])
        x = torch.cat([x, places * stand_ins**0.5], dim=1)  # so that each is about 1 in size
    e = graph.edge_features
    features = replace(
        features_of(graph, graph),
        node_sizes=(),
        real_columns=x.shape[1],
        words=words,
        stand_ins=stand_ins,
        directed=directed and e is not None and bool((e >= 0).all()),
    )
    layout = Layout(
        "" if node_table is None else node_table.name(id_column),
        tuple(coding for coding, _ in found),
        tuple(map(edge_table.name, edge_table.ends)),
        "" if weight_column is None else edge_table.name(weight_column),
        directed,
    )
    return Dataset(
        (node_table or edge_table).path.name,
        graph.replace(node_features=x),
        labels,
        parts,
        features,
        task,
        notes=(*edge_table.notes, *(node_table.notes if node_table else ())),
        layout=layout,
        ids=tuple(numbers),
    )


def _matched(
    nodes: NodeTable | None,
    path: str | Path,
    encoding: str | None,
    ends: Sequence[str] | None,
    header: bool | None,
    id_name: str | None,
    old: Layout | None,
) -> tuple[EdgeTable, dict[str, int], int]:
    """The table of edges, each id's number, and the nodes' column of ids."""
    edges = EdgeTable(path, encoding, ends, header, old.ends if old else ())
    if nodes is None:
        edges.check_first_row()
        return edges, edges.named_nodes(), -1
    some = {cell for end in edges.ends for cell in islice(edges.cells(end), 1000)} - {""}
    if id_name is None and old and old.id and old.id in nodes.header:
        id_name = old.id
    column = nodes.id_column(some) if id_name is None else nodes.find(id_name)
    numbers = nodes.numbers(column)
    if nodes.header[column] in some and nodes.header[column] not in numbers:
        raise ValueError(f"{nodes.path} has no header. Add a first row that names its columns.")
    if edges.may_have_header(numbers):
        edges = EdgeTable(path, encoding, ends, True)
    return edges, numbers, column


def _ignored(names: Sequence[str], *tables: PlainTable | None) -> list[list[int]]:
    """For each table, its columns of these names."""
    wanted = set(map(plain, names))
    known = [
        [{plain(name), f"column {c + 1}"} for c, name in enumerate(t.header)] if t else []
        for t in tables
    ]
    if missing := wanted.difference(*(each for table in known for each in table)):
        raise ValueError(f"There is no column {min(missing)!r} to ignore, in either table.")
    return [[c for c, each in enumerate(table) if each & wanted] for table in known]


def _weight_column(
    table: EdgeTable, name: str | None, ignored: list[int], old: Layout | None
) -> int | None:
    """The one that is asked for; or else the one that a model knows; or else the usual one."""
    if name:
        return table.find(name)
    usual = table.weight_column(ignored)
    if old is None:
        return usual
    if not old.weight:
        return None
    return table.find(old.weight) if old.weight in table.header or usual is None else usual


def _graph(
    table: EdgeTable,
    ends: Tensor,
    count: int,
    weight: int | None,
    weights: Tensor | None,
    directed: bool | None,
) -> tuple[Graph, bool]:
    types, one_way = table.stated_directions()
    if directed is None and one_way is not None:
        directed = bool(one_way.any())
    if directed and one_way is not None and one_way.any():  # an undirected row goes both ways
        back = ~one_way & (ends[0] != ends[1])
        ends = torch.cat([ends, ends[:, back].flip(0)], dim=1)
        weights = None if weights is None else torch.cat([weights, weights[back]])
    graph, is_directed, repeats = both_ways(ends, weights, count, directed)
    if directed is None:
        other = "--no-directed" if is_directed else "--directed"
        table.notes.append(f"If that is wrong about the directions, give {other} (directed=).")
    if repeats:
        how = "count once" if weights is None else "add up their weights"
        table.notes.append(f"Rows that repeat an edge: {repeats:,}. They {how}.")
    if others := [c for c in range(len(table.header)) if c not in (*table.ends, weight, types)]:
        way = " To train with one as weights, give --weight (weight=)." if weight is None else ""
        table.notes.append(f"Left out of the edges: {table.names(others)}.{way}")
    return graph, is_directed
