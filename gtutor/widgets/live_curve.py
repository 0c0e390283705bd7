"""A progress bar and a curve that grows while a model trains."""

import time
import uuid

import ipywidgets

from gtutor.messages import in_notebook, show
from gtutor.plots.charts import training_curve
from gtutor.training import Progress
from gtutor.widgets.panel import set_image, show_with_still, view_of


class LiveCurve:
    """A callback for one run: `train(model, dataset, callback=LiveCurve("gt on molhiv"))`."""

    def __init__(self, name: str = "the model") -> None:
        self._name = name
        self._bar = ipywidgets.IntProgress()
        self._label = ipywidgets.Label()
        self._image = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        self._view = ipywidgets.VBox([ipywidgets.HBox([self._bar, self._label]), self._image])

    def __call__(self, progress: Progress) -> None:
        if progress.step == 1:
            self._epochs: list[int] = []
            self._losses: list[float] = []
            self._scores: list[float] = []
            self._start = time.monotonic()
            self._id = uuid.uuid4().hex
            self._bar.max = progress.steps
            set_image(
                self._image,
                training_curve([], [], [], progress.epochs, progress.metric, self._name),
            )
            show(
                view_of(self._view) | {"text/plain": f"Training {self._name}"}, display_id=self._id
            )
        if progress.step % 5 == 0 or progress.valid is not None:
            self._bar.value = progress.step
            elapsed = time.monotonic() - self._start
            left = elapsed * (progress.steps / progress.step - 1)
            when = f"about {left:.0f} s left" if left else f"done in {elapsed:.0f} s"
            self._label.value = f"epoch {progress.epoch} of {progress.epochs}, {when}"
        if progress.valid is None:
            return
        self._epochs.append(progress.epoch)
        self._losses.append(progress.loss)
        self._scores.append(progress.valid)
        picture = training_curve(
            self._epochs, self._losses, self._scores, progress.epochs, progress.metric, self._name
        )
        set_image(self._image, picture)
        if progress.step == progress.steps and in_notebook():
            text = f"<Figure: Training {self._name}>"
            show_with_still(self._view, picture, text, display_id=self._id, update=True)
