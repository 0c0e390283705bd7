"""A progress bar and a curve that grows while a model trains."""

import time
import uuid

from gtutor.core.messages import in_notebook
from gtutor.plots.charts import training_curve
from gtutor.training import Progress
from gtutor.widgets.explorable import View
from gtutor.widgets.payload import Json

PAUSE = 0.2  # seconds between two updates of the bar


class LiveCurve:
    """A callback for one run of `train`, which draws the loss and the validation score as it goes.

    `name` goes into the title. Outside a notebook it prints a line of text.

    >>> data = load("bace").sample(50, 50, 50)
    >>> model = build_model("gcn", data)
    >>> history = train(model, data, Recipe(epochs=2), callback=LiveCurve("gcn on bace"))
    Training gcn on bace
    """

    def __init__(self, name: str = "the model") -> None:
        self._name = name

    def __call__(self, progress: Progress) -> None:
        if progress.step == 1:
            self._validated: list[Progress] = []
            self._start = self._updated = time.monotonic()
            self._id = uuid.uuid4().hex
            self._view = View("widgets/js/live_curve.js", self._data(progress))
            self._view.show({"text/plain": f"Training {self._name}"}, display_id=self._id)
        if progress.valid is not None:
            self._validated.append(progress)
        if progress.valid is not None or time.monotonic() > self._updated + PAUSE:
            self._view.update(self._data(progress))
            self._updated = time.monotonic()
        if progress.step == progress.steps and in_notebook():
            still = training_curve(*self._series(), progress.epochs, progress.metric, self._name)
            text = {"text/plain": f"<Figure: Training {self._name}>"}
            self._view.show(text, still, display_id=self._id, update=True)

    def _series(self) -> tuple[list[int], list[float], list[float]]:
        epochs = [report.epoch for report in self._validated]
        losses = [report.loss for report in self._validated]
        scores = [report.valid for report in self._validated if report.valid is not None]
        return epochs, losses, scores

    def _data(self, progress: Progress) -> Json:
        elapsed = time.monotonic() - self._start
        left = elapsed * (progress.steps / progress.step - 1)
        when = f"about {left:.0f} s left"
        if progress.step == progress.steps:
            when = f"done in {elapsed:.0f} s"
        epochs, losses, scores = self._series()
        metric = progress.metric.upper().replace("_", "-")
        loss = {"title": "training loss", "points": list(zip(epochs, losses, strict=True))}
        score = {
            "title": f"validation {metric}",
            "points": list(zip(epochs, scores, strict=True)),
            "chance": 0.5 if progress.metric == "roc_auc" else None,
        }
        return {
            "status": f"Training {self._name}: epoch {progress.epoch} of {progress.epochs}, {when}",
            "done": progress.step / progress.steps,
            "epochs": progress.epochs,
            "curves": [loss, score],
        }
