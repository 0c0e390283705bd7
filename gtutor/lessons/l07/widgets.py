"""The widgets of lesson 7. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Sequence

from pandas import DataFrame

from gtutor.keys import keyed
from gtutor.lessons.l07 import figures
from gtutor.plots.canvas import Picture
from gtutor.widgets.controls import choice_slider, menu, slider
from gtutor.widgets.panel import Panel


@keyed
def lottery(measure: Callable[[int, int], Sequence[float]], truth: float) -> Panel:
    """`measure(examples, seed)` gives the scores of some models whose accuracy is `truth`."""

    def draw(examples: int, seed: int) -> Picture:
        scores = measure(examples, seed)
        title = (
            f"On {examples:,} examples, the best of {len(scores)} equals scores {max(scores):.2f}"
        )
        return figures.lottery(scores, truth, title=title)

    sizes = choice_slider("test examples", [28, 45, 167, 616, 1000, 10_000], 28)
    return Panel(draw, examples=sizes, seed=slider("draw", 0, 9, 0))


@keyed
def table(results: DataFrame, datasets: Sequence[str]) -> Panel:
    """`results` has the columns that `gtutor compare` writes."""

    def draw(dataset: str, part: str) -> Picture:
        title = f"{figures.label(dataset)}: the models in the order of their {part} scores"
        return figures.tradeoff(results, dataset, part, title=title)

    names = [(figures.label(name), name) for name in datasets]
    return Panel(draw, dataset=menu("data set", names), part=menu("part", ["test", "valid"]))
