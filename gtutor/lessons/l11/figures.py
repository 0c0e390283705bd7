"""The figures of lesson 11."""

from collections.abc import Mapping

from pandas import DataFrame

from gtutor.keys import keyed
from gtutor.lessons.l11.field import ENCODINGS, LINEAR, MODELS, PATTERNS
from gtutor.plots.canvas import GREEN, GREY, INK, RED, Picture, canvas
from gtutor.plots.charts import dots


@keyed
def scores(
    runs: DataFrame, published: Mapping[str, float] | None = None, *, title: str, xlabel: str
) -> Picture:
    """`runs` are one experiment's rows of a table that `experiments/lesson11_field.py` makes."""
    arms = runs.groupby("arm").test.apply(list).to_dict()
    seconds = runs.groupby("arm").cpu_seconds.mean()
    theirs = {f"published: {name}": [score] for name, score in (published or {}).items()}
    without = runs.arm[(runs.model == "gine") | runs.arm.str.contains("no att")]
    return dots(
        arms | theirs,
        title=title,
        xlabel=xlabel,
        notes={arm: f"in {seconds[arm]:,.0f} s" for arm in arms},
        colours=dict.fromkeys(without, RED) | dict.fromkeys(theirs, GREY),
    )


def field() -> Picture:
    """Each model stands under its first encoding."""
    title = "The field, by what a node attends to and how it gets the structure"
    shows = f"A grid of {', '.join(model.name for model in MODELS)}."
    picture, (ax,) = canvas(title, shows, (8.8, 5.2))
    for y, pattern in enumerate(PATTERNS):
        for x, encoding in enumerate(ENCODINGS):
            here = [m for m in MODELS if (m.pattern, m.encodings[0]) == (pattern, encoding)]
            for place, model in enumerate(here):
                down = 0.22 * (place - (len(here) - 1) / 2)
                colour = GREEN if model.cost == LINEAR else INK
                ax.text(x, y + down, model.name, ha="center", va="center", color=colour)
        ax.axhline(y + 0.5, color="#EAEAEA")
    ax.set_xticks(range(len(ENCODINGS)), ENCODINGS)
    ax.set_yticks(range(len(PATTERNS)), PATTERNS)
    ax.set(xlim=(-0.5, len(ENCODINGS) - 0.5), ylim=(len(PATTERNS) - 0.5, -0.5))
    ax.set_xlabel("its main source of structure (green: a layer costs N + E; black: N²)")
    return picture
