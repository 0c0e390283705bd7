"""Widgets, fetched by key; the live view of a training run; and an upload button."""

from typing import cast

from gtutor import keys
from gtutor.widgets.explorable import STILL, Explorable, View
from gtutor.widgets.live_curve import LiveCurve
from gtutor.widgets.upload import TableUpload

__all__ = ["LiveCurve", "TableUpload", "widget"]


def widget(key: str, /, *args: object, **kwargs: object) -> None:
    """Show the widget with this `key`. A saved notebook keeps a still picture of it.

    The key is a lesson's number and a name. `args` and `kwargs` are that widget's inputs, as its
    lesson shows them. Outside a notebook it prints a line of text.

    >>> widget("11.walks", Graph.from_smiles("CCO"))
    <Widget 11.walks...>
    """
    make = keys.find("widgets", key)
    if make is None:
        choices = ", ".join(keys.functions("widgets"))
        raise ValueError(f"There is no widget {key!r}. Choose {choices}.")
    made = cast(Explorable, make(*args, **kwargs))
    made.still.add_footnote(STILL)
    lesson, _, name = key.partition(".")
    view = View(f"lessons/l{lesson}/{name}.js", made.data, made.answer)
    view.show({"text/plain": f"<Widget {key}. {STILL}>"}, made.still)
