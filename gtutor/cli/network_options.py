"""The options for a network's files, in `gtutor train`, `predict` and `embed`."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

    from gtutor.datasets import Dataset
    from gtutor.models import Network
    from gtutor.tables.predictions import Outputs

FOR_NETWORKS = ["id", "ends", "header", "weight", "directed"]
FOR_BOTH = ["ignore", "split", "kind", "decimal", "censored", "log", "encoding"]
FOR_MOLECULES = ["smiles", "sheet", "unit", "type", "strip_salts", "similarity"]


def add_network_options(parser: ArgumentParser, training: bool) -> None:
    add = parser.add_argument_group("for a network").add_argument
    add("--edges", type=Path, metavar="FILE", help="its edges; the other file then has its nodes")
    add("--id", metavar="COL", help="the nodes' ids; default: the column that has the edges' ids")
    add("--ends", nargs=2, metavar=("FROM", "TO"), help="the edges' two columns")
    add("--header", action=BooleanOptionalAction, help="whether the edges' first row has names")
    add("--weight", metavar="COL", help="the edges' weights; default: a column named weight")
    if training:
        add("--directed", action=BooleanOptionalAction, help="default: as the file says or shows")
        add("--links", action="store_true", help="predict missing links, and not a target")
    else:
        add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
        add("--censored", choices=["missing", "bound"], help="what a cell such as >10 counts as")


def refuse(args: Namespace, options: list[str], reason: str) -> None:
    for option in options:
        value = getattr(args, option, None)
        if value or (value is not None and option in FOR_NETWORKS):
            raise ValueError(f"--{option.replace('_', '-')} {reason}.")


def open_network(nodes: str | Path | None, args: Namespace, like: Network | None = None) -> Dataset:
    from gtutor.tables import read_network

    refuse(args, FOR_MOLECULES, "is for molecules, and cannot go with --edges")
    targets = getattr(args, "target", None) or [None]
    if len(targets) > 1:
        raise ValueError("A network has one target at a time. Give --target once.")
    given = {name: getattr(args, name) for name in FOR_NETWORKS + FOR_BOTH if name in args}
    return read_network(args.edges, nodes, targets[0], like=like, **given)


def network_rows(outputs: Outputs, args: Namespace) -> tuple[Iterator[list[str]], str]:
    """For `predict` and `embed`: the rows to write, and what they are."""
    from gtutor.datasets import link_task
    from gtutor.tables import network_predictions as rows
    from gtutor.tables.edges import EdgeTable
    from gtutor.tables.nodes import NodeTable

    model = outputs.model
    if not args.edges:
        raise ValueError("This model is for a network. Give its edges with --edges FILE.")
    data = open_network(args.file, args, model)
    print(*data.notes, sep="\n", end="\n" if data.notes else "")
    if model.task.level != "link":
        refuse(args, ["top", "pairs"], "is for a model of links, from `gtutor train --links`")
        table = NodeTable(args.file, args.encoding) if args.file else None
        return rows.node_rows(outputs, data, table), f"for {data.graph.num_nodes:,} nodes"
    if "top" not in args:
        raise ValueError("This model scores pairs. Use `gtutor predict`.")
    if args.pairs:
        pairs = EdgeTable(
            args.pairs, args.encoding, None, None, data.layout.ends if data.layout else ()
        )
        return rows.pair_rows(model, link_task(data), pairs), f"for {len(pairs.lines):,} pairs"
    top = 10 if args.top is None else args.top
    return rows.top_rows(model, link_task(data), top), f"for each node, its top {top}"
