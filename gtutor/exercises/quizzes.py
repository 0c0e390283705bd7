"""A question with a button for each answer. In a saved notebook, the explanations fold out."""

from collections.abc import Callable
from dataclasses import asdict
from string import ascii_uppercase

from gtutor.core.messages import as_html, box, paragraph
from gtutor.exercises.exercise import Quiz

NOT_COUNTED = "An answer here is not counted. To have it counted, run this cell and those above it."


def show_quiz(quiz: Quiz, answered: Callable[[int], None]) -> None:
    """`answered` is called with the number of each answer that is clicked."""
    from gtutor.widgets.explorable import View  # a grader checks answers, and needs no widgets

    lines, folded = [quiz.question], ""
    for place, (answer, why) in enumerate(quiz.options):
        option = f"{ascii_uppercase[place]}. {answer}"
        reply = paragraph(("Right. " if place == quiz.right else "No. ") + why)
        lines.append(option)
        folded += f"<details><summary>{as_html(option)}</summary>{reply}</details>"
    folded += paragraph(NOT_COUNTED)
    view = View("widgets/js/quiz.js", asdict(quiz), answered)
    view.show({"text/html": box("neutral", quiz.question, folded), "text/plain": "\n".join(lines)})
