"""A question with a button for each answer. On a static page the explanations fold out instead."""

from collections.abc import Callable
from string import ascii_uppercase

import ipywidgets

from gtutor.exercises.exercise import Quiz
from gtutor.messages import as_html, box, paragraph, show
from gtutor.widgets.panel import view_of


class QuizView:
    def __init__(self, quiz: Quiz, record: Callable[[bool], None]) -> None:
        self.quiz = quiz
        self.record = record
        letters = ascii_uppercase[: len(quiz.options)]
        self.options = [f"{a}. {text}" for a, (text, _) in zip(letters, quiz.options, strict=True)]
        self.buttons = [ipywidgets.Button(description=a, layout={"width": "4em"}) for a in letters]
        for button in self.buttons:
            button.on_click(lambda clicked: self.answer(self.buttons.index(clicked)))
        self.reply = ipywidgets.HTML()

    def answer(self, choice: int) -> None:
        right = choice == self.quiz.right
        title = f"{ascii_uppercase[choice]} is right" if right else f"Not {ascii_uppercase[choice]}"
        why = paragraph(self.quiz.options[choice][1])
        self.reply.value = box("good" if right else "bad", title, why)
        self.record(right)

    def show(self) -> None:
        asked = box("neutral", self.quiz.question, "".join(map(paragraph, self.options)))
        view = ipywidgets.VBox([ipywidgets.HTML(asked), ipywidgets.HBox(self.buttons), self.reply])
        folded = "".join(
            f"<details><summary>{as_html(option)}</summary>"
            f"{paragraph(('Right. ' if i == self.quiz.right else 'No. ') + why)}</details>"
            for i, (option, (_, why)) in enumerate(
                zip(self.options, self.quiz.options, strict=True)
            )
        )
        static = {
            "text/html": box("neutral", self.quiz.question, folded),
            "text/plain": "\n".join([self.quiz.question, *self.options]),
        }
        show(view_of(view) | static)
