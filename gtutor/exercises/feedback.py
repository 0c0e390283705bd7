"""Show a verdict: the smallest failing case, with what was expected beside what came."""

import base64
import html

import numpy as np
from torch import Tensor

from gtutor.core.messages import box, paragraph, preformatted, show, show_note
from gtutor.exercises.checker import Verdict
from gtutor.exercises.closeness import close
from gtutor.plots.matrices import frame, matrices


def show_verdict(title: str, verdict: Verdict, help_: str) -> None:
    title = f"{title}: {verdict.state}"
    if verdict.state == "not attempted":
        show_note("neutral", title, f"Replace the `raise` line with your answer. {help_}")
    elif verdict.state == "passed":
        show_note("good", title, verdict.message)
    elif verdict.expected is None:
        show_note("bad", title, verdict.message)
    else:
        case = failing_case(verdict)
        lead = "The smallest case that fails:"
        body = paragraph(verdict.message) + paragraph(lead) + preformatted(case)
        body += _picture(verdict.expected, verdict.got) + paragraph(help_)
        plain = "\n".join([title, verdict.message, lead, case, help_])
        show({"text/plain": plain, "text/html": box("bad", title, body)})


def failing_case(verdict: Verdict) -> str:
    rows = verdict.inputs | {"expected": verdict.expected}
    if not isinstance(verdict.got, BaseException):
        rows["yours"] = verdict.got
    width = max(map(len, rows))
    case = "\n".join(_line(f"{name:<{width}} = ", value) for name, value in rows.items())
    if verdict.printed:
        case += f"\n\nYour function printed:\n{verdict.printed[:2000].rstrip()}"
    return case


def _line(prefix: str, value: object) -> str:
    if not isinstance(value, Tensor) or value.is_sparse:
        return prefix + repr(value)[:300]
    array = (value.double() if value.is_floating_point() else value).numpy()
    text = np.array2string(array, precision=4, suppress_small=True, separator=", ", prefix=prefix)
    if array.ndim > 2:  # a line for each node or edge
        text = f",\n{' ' * (len(prefix) + 1)}".join(str(row.round(4).tolist()) for row in array)
        text = f"[{text}]"
    return prefix + text


def _picture(expected: object, got: object) -> str:
    """Heat maps, where there are enough numbers for them to be easier to read than the text."""
    if not isinstance(got, Tensor) or not isinstance(expected, Tensor) or got.is_sparse:
        return ""
    if got.shape != expected.shape or expected.dim() < 2 or expected.numel() < 4:
        return ""
    panels = {"expected": expected.flatten(1), "yours": got.flatten(1)}
    picture = matrices(panels, title="Where the two differ", axes=("column", "row"))
    for row, col in (~close(got, expected)).flatten(1).nonzero().tolist():
        frame(picture.axes[1], row, col)
    data = base64.b64encode(picture.png()).decode()
    alt = html.escape(picture.alt)
    return (
        f'<img src="data:image/png;base64,{data}" alt="{alt}" width="620" style="max-width:100%">'
    )
