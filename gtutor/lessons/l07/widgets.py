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
    title = f"On {SIZES[0]} examples, the best of {len(first)} equals scores {max(first):.2f}"
    still = figures.lottery(first, truth, title=title)
    return Explorable({"truth": truth, "sizes": SIZES, "scores": scores}, still)


@keyed
def table(results: DataFrame, datasets: Sequence[str]) -> Explorable:
    """`results` has the columns that `gtutor compare` writes."""
    listed = []
    for name in datasets:
        rows = results[results.dataset == name]
        ok = rows[rows.status == "ok"]
        if ok.empty:
            raise ValueError(f"The table has no finished run on {name!r}. Leave that name out.")
        runs = ok[["model", "seed", "valid", "test"]].assign(seconds=ok.cpu_seconds)
        listed.append(
            {
                "name": figures.label(name),
                "metric": figures.METRICS[ok.metric.iloc[0]],
                "lowIsGood": ok.metric.iloc[0] == "mae",
                "trivial": ok.trivial.iloc[0],
                "runs": runs.to_dict("records"),
                "absent": sorted(set(rows.model) - set(ok.model)),
            }
        )
    title = f"{figures.label(datasets[0])}: the models in the order of their test scores"
    return Explorable({"datasets": listed}, figures.tradeoff(results, datasets[0], title=title))
