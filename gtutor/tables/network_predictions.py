"""What a model says of someone's network, as rows: one for each node, or for each pair."""

import math
from collections.abc import Iterator

from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.tables.edges import EdgeTable
from gtutor.tables.nodes import NodeTable
from gtutor.tables.predictions import Outputs, beside
from gtutor.training import score_pairs, top_links

LINK_COLUMNS = ["prediction", "rank", "reason"]


def node_rows(outputs: Outputs, data: Dataset, table: NodeTable | None) -> Iterator[list[str]]:
    """The header, and then each node's own cells and its prediction."""
    results = outputs.compute(data.graph)
    yield beside(table.header if table else ["id"], [*outputs.columns(), "reason"])
    for cells, values in zip(table.rows() if table else zip(data.ids), results, strict=True):
        yield [*cells, *outputs.cells(values), ""]


def top_rows(model: Network, data: Dataset, k: int) -> Iterator[list[str]]:
    links = top_links(model, data, k)
    yield ["source", "target", *LINK_COLUMNS]
    for (u, v), chance, rank in zip(*(each.tolist() for each in links), strict=True):
        yield [data.ids[u], data.ids[v], f"{chance:.4g}", f"{rank:.10g}", ""]


def pair_rows(model: Network, data: Dataset, table: EdgeTable) -> Iterator[list[str]]:
    """Each of the table's rows, with its pair's prediction or the reason for none."""
    numbers = {name: number for number, name in enumerate(data.ids)}
    pairs = table.numbered(numbers).T
    known = (pairs >= 0).all(1)
    found = score_pairs(model, data, pairs[known])
    results = zip(found.chance.tolist(), found.rank.tolist(), strict=True)
    yield beside(table.header, LINK_COLUMNS)
    for cells, (u, v) in zip(table.rows(), pairs.tolist(), strict=True):
        if min(u, v) < 0:
            yield [*cells, "", "", f"The network has no node {cells[table.ends[u >= 0]]!r}."]
            continue
        chance, rank = next(results)
        if math.isnan(chance):
            yield [*cells, "", "", "It is one node." if u == v else "They are linked already."]
        else:
            yield [*cells, f"{chance:.4g}", f"{rank:.10g}", ""]
