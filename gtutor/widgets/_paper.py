"""The widgets of lessons 6 and 7."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gtutor.graph import Graph
from gtutor.plots import _lesson06, _lesson07
from gtutor.plots._canvas import Picture
from gtutor.plots._layout import node_names
from gtutor.widgets._panel import Panel, choice_slider, menu, slider


def extractors(graph: Graph) -> Panel:
    names = node_names(graph)

    def draw(root: str, k: int) -> Picture:
        title = f"What each extractor sees from {root} at k = {k}"
        return _lesson06.extractors(graph, names.index(root), k, title=title)

    return Panel(draw, root=menu("root", names, 2), k=slider("k", 1, 3, 1))


def swap(outputs: Callable[[int, int], Mapping[str, tuple[Any, Any]]]) -> Panel:
    """`outputs(r, seed)` gives SAT's and LSAT's outputs for each of some models."""

    def draw(r: int, seed: int) -> Picture:
        return _lesson06.swap(outputs(r, seed), title=f"SAT's weights run as LSAT with r = {r}")

    r = choice_slider("features r", [2, 8, 32, 128], 32)
    return Panel(draw, r=r, seed=slider("draw of W", 0, 9, 0))


def table(results: Any, datasets: Sequence[str]) -> Panel:
    """`results` has the columns that `gtutor compare` writes."""

    def draw(dataset: str, part: str) -> Picture:
        title = f"{_lesson07.label(dataset)}: the models in the order of their {part} scores"
        return _lesson07.tradeoff(results, dataset, part, title=title)

    names = [(_lesson07.label(name), name) for name in datasets]
    return Panel(draw, dataset=menu("data set", names), part=menu("part", ["test", "valid"]))


def lottery(measure: Callable[[int, int], Any], truth: float) -> Panel:
    """`measure(examples, seed)` gives the scores of some models whose accuracy is `truth`."""

    def draw(examples: int, seed: int) -> Picture:
        scores = measure(examples, seed)
        title = (
            f"On {examples:,} examples, the best of {len(scores)} equals scores {max(scores):.2f}"
        )
        return _lesson07.lottery(scores, truth, title=title)

    sizes = choice_slider("test examples", [28, 45, 167, 616, 1000, 10_000], 28)
    return Panel(draw, examples=sizes, seed=slider("draw", 0, 9, 0))
