"""Controls above a picture. It uses only what ipywidgets 7 and 8 both have."""

import base64
import gc
from collections.abc import Callable
from typing import cast

import ipywidgets

from gtutor.messages import box, paragraph, show
from gtutor.plots.canvas import Picture

STILL = "A still picture. Run this cell in JupyterLab or Colab to get the controls."
VIEW = "application/vnd.jupyter.widget-view+json"


class Panel:
    """Calls `draw` with the controls' values, by name, whenever one of them changes."""

    def __init__(self, draw: Callable[..., Picture], **controls: ipywidgets.ValueWidget) -> None:
        self.draw = draw
        self.controls = controls
        self.image = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        self.error = ipywidgets.HTML()
        self.row = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        self.view = ipywidgets.VBox([self.row, self.error, self.image])
        self.redraw()
        for control in controls.values():
            control.observe(lambda _: self.redraw(), names="value")
        # A full collection walks all of torch's and the lesson's objects, and would now and then
        # hold up a picture for half a second. So set aside what is alive, until the next panel.
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    def redraw(self) -> None:
        collecting = gc.isenabled()
        gc.disable()  # a full collection takes longer than a picture, so let it wait until after
        try:
            self.picture = self.draw(**{name: c.value for name, c in self.controls.items()})
            set_image(self.image, self.picture)
            self.error.value = ""
        except Exception as error:  # Jupyter would hide it, and the picture would just freeze
            cause = paragraph(f"{type(error).__name__}: {error}")
            self.error.value = box("bad", "This setting could not be drawn", cause)
            raise
        finally:
            if collecting:
                gc.enable()

    def show(self, key: str) -> None:
        self.picture.add_footnote(STILL)
        show_with_still(self.view, self.picture, f"<Widget {key}. {STILL}>")


def set_image(image: ipywidgets.Image, picture: Picture) -> None:
    image.value = picture.png(hurry=True)
    image.layout.width = f"{picture.screen_width()}px"


def view_of(widget: ipywidgets.Widget) -> dict[str, object]:
    return {VIEW: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def show_with_still(
    widget: ipywidgets.Widget, picture: Picture, text: str, **options: object
) -> None:
    """One output that is the live widget where a kernel runs, and a picture elsewhere."""
    data, metadata = picture._repr_mimebundle_()
    still = {
        "image/png": base64.b64encode(cast(bytes, data["image/png"])).decode(),
        "text/plain": text,
    }
    show(view_of(widget) | still, metadata=metadata, **options)
