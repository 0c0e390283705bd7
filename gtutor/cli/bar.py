"""A progress bar for a training run."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gtutor.core.digits import readable

if TYPE_CHECKING:
    from tqdm import tqdm

    from gtutor.training import Progress


class Bar:
    """It appears with the first step, and closes with the last."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.bar: tqdm | None = None
        self.valid = math.nan  # the latest validation score

    def __call__(self, progress: Progress) -> None:
        from tqdm import tqdm

        if self.bar is None:
            done = progress.step - 1  # more than 0 in a run that goes on
            self.bar = tqdm(desc=self.title, total=progress.steps, initial=done, mininterval=1)
        scores = {"loss": f"{progress.loss:.3f}"}
        if progress.valid is not None:
            self.valid = progress.valid
        if not math.isnan(self.valid):
            scores["valid"] = readable(self.valid)
        self.bar.set_postfix(scores, refresh=False)
        self.bar.total = progress.steps  # fewer, if patience has run out
        self.bar.update()
        if progress.step == progress.steps:
            self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
