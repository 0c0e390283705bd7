"""Sliders and menus, in the course's style."""

from collections.abc import Iterable

import ipywidgets

from gtutor.graph import Graph
from gtutor.plots.layout import node_names

_WHOLE_LABEL = {"description_width": "initial"}


def slider(label: str, low: int, high: int, value: int) -> ipywidgets.IntSlider:
    # Drawing on release keeps a drag from queueing up a picture for every step on the way.
    return ipywidgets.IntSlider(
        value,
        min=low,
        max=high,
        description=label,
        continuous_update=False,
        style=_WHOLE_LABEL,
        layout={"width": "440px" if high - low > 20 else "300px"},
    )


def choice_slider(
    label: str, options: Iterable[object], value: object
) -> ipywidgets.SelectionSlider:
    return ipywidgets.SelectionSlider(
        options=list(options),
        value=value,
        description=label,
        continuous_update=False,
        style=_WHOLE_LABEL,
    )


def menu(label: str, options: Iterable[object], index: int = 0) -> ipywidgets.Dropdown:
    return ipywidgets.Dropdown(
        options=list(options),
        index=index,
        description=label,
        style=_WHOLE_LABEL,
        layout={"width": "max-content", "margin": "2px 16px 2px 2px"},
    )


def node_menu(label: str, graph: Graph, first: int) -> ipywidgets.Dropdown:
    """Shows the nodes' names. Its value is a node's number."""
    return menu(label, [(name, i) for i, name in enumerate(node_names(graph))], first)
