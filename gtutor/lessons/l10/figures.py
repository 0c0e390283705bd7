"""The figures of lesson 10."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from matplotlib.colors import to_hex
from pandas import DataFrame

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import BLUE, GREY, INK, RED, SERIES, Picture, canvas
from gtutor.plots.charts import dots
from gtutor.plots.molecules import draw_molecule

ROLES = {"winner": BLUE, "rival": RED, "other": GREY}


@keyed
def colours(panels: Mapping[str, tuple[Graph, Sequence[int]]], *, title: str) -> Picture:
    """Each panel is a graph and its nodes' colours, as numbers from 0. A colour has a letter."""
    shows = f"Graphs whose nodes have letters for their colours: {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (min(9.6, 3.6 * len(panels)), 2.7), len(panels))
    for ax, (name, (graph, own)) in zip(axes, panels.items(), strict=True):
        fill = [to_hex(SERIES[colour % len(SERIES)]) for colour in own]
        texts = [ascii_uppercase[colour % 26] for colour in own]
        draw_molecule(ax, graph, fill=fill, texts=texts)
        ax.set_title(name, fontsize=10)
    return picture


@keyed
def probe(
    runs: DataFrame, *, title: str, xlabel: str, bound: tuple[str, float] | None = None
) -> Picture:
    """`runs` are one probe's rows of `lesson10_probes`. `bound` is a line's label and its error."""
    by_role = {arm: role for role in ROLES for arm in runs.arm[runs.role == role]}
    picture = dots(
        {arm: runs.test[runs.arm == arm] for arm in by_role},
        title=title,
        xlabel=xlabel,
        baseline=("the trivial answer", runs.trivial.iloc[0]),
        notes=_times(runs),
        colours={arm: ROLES[role] for arm, role in by_role.items()},
    )
    if bound:
        (ax,) = picture.axes
        ax.axvline(bound[1], color=INK, linestyle=":", label=bound[0])
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)
    return picture


@keyed
def relays(trees: Mapping[str, Graph], *, title: str) -> Picture:
    """Examples of "lookup-wide" or "lookup-narrow", with the asker above and the holders below."""
    shows = f"Trees with an asker, eight nodes below it, and eight holders: {'; '.join(trees)}."
    picture, axes = canvas(title, shows, (9.6, 3.0), len(trees))
    middle = [
        (x, 1) for x in (3, 0, 1, 2, 4, 5, 6, 7)
    ]  # node 1, the bottleneck, is near the centre
    places = [(3.5, 2), *middle, *((x, 0) for x, _ in middle)]
    for ax, (name, tree) in zip(axes, trees.items(), strict=True):
        assert tree.node_features is not None
        for u, v in zip(tree.src.tolist(), tree.dst.tolist(), strict=True):
            ax.plot(*zip(places[u], places[v], strict=True), color=GREY, linewidth=1, zorder=1)
        for (x, y), (key, value) in zip(places, tree.node_features.tolist(), strict=True):
            ax.scatter(x, y, s=720 if key else 160, color="white", edgecolors=BLUE if key else GREY)
            if key:
                ax.text(x, y, f"{key}: {value or '?'}", ha="center", va="center", fontsize=10)
        ax.set(xlim=(-0.6, 7.6), ylim=(-0.3, 2.3))
        ax.set_title(f"{name} (a node shows key: value)", fontsize=10)
        ax.set_axis_off()
    return picture


@keyed
def ladder(
    runs: DataFrame, arms: Sequence[str], *, baseline: tuple[str, float], title: str
) -> Picture:
    """`runs` is the table `lesson10_peptides`."""
    return dots(
        {arm: runs.test[runs.arm == arm] for arm in arms},
        title=title,
        xlabel="test average precision",
        baseline=baseline,
        notes=_times(runs),
    )


def _times(runs: DataFrame) -> dict[str, str]:
    return {str(arm): f"in {own.cpu_seconds.mean():.0f} s" for arm, own in runs.groupby("arm")}
