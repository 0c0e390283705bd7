"""The widgets of lesson 7. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Sequence

from pandas import DataFrame

from gtutor.keys import keyed
from gtutor.lessons.l07 import figures
from gtutor.widgets.explorable import Explorable

SIZES = [28, 45, 167, 616, 1000, 10_000]  # of a test set
DRAWS = 40


@keyed
def lottery(measure: Callable[[int, int], Sequence[float]], truth: float) -> Explorable:
    """`measure(examples, seed)` gives the scores of some models whose accuracy is `truth`."""
    scores = [[measure(examples, seed) for seed in range(DRAWS)] for examples in SIZES]
    first = scores[0][0]
    title = f"On {SIZES[0]} examples, the best of {len(first)} equal models gets {max(first):.2f}"
    still = figures.lottery(first, truth, title=title)
    return Explorable({"truth": truth, "sizes": SIZES, "scores": scores}, still)


@keyed
def table(results: DataFrame, datasets: Sequence[str]) -> Explorable:
    """`results` is `lesson07_fair`, or a table from `gtutor compare`."""
    listed = []
    for name in datasets:
        ok = figures.finished(results, name)
        varies = "fold" if "fold" in ok and ok.fold.nunique() > 1 else "seed"
        runs = ok[["model", "valid", "test"]].assign(
            name=f"{varies} " + ok[varies].astype(str), seconds=ok.cpu_seconds
        )
        listed.append(
            {
                "name": figures.label(name),
                "metric": figures.METRICS[ok.metric.iloc[0]],
                "lowIsGood": ok.metric.iloc[0] == "mae",
                "trivial": ok.trivial.mean(),
                "runs": runs.to_dict("records"),
            }
        )
    title = f"{figures.label(datasets[0])}: the models in the order of their test scores"
    return Explorable({"datasets": listed}, figures.tradeoff(results, datasets[0], title=title))
