"""`--set NAME=VALUE`: from text to a model's options and a recipe's fields."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gtutor.datasets import Dataset
from gtutor.models import Network, build_model, from_pretrained
from gtutor.models.registry import find_model, options_of
from gtutor.training import Recipe, recipe_for
from gtutor.training.recipe import cannot_apply

WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}
KINDS = {bool: "true or false", int: "a whole number", float: "a number"}


class Changes:
    """Making it checks the names and the values' types, before any data is read."""

    def __init__(self, model: str, texts: Sequence[str], epochs: int | None = None) -> None:
        self.model = model
        self.defaults = {"model": options_of(find_model(model)), "recipe": vars(Recipe())}
        self.given: dict[str, dict[str, Any]] = {"model": {}, "recipe": {}}
        for text in texts if epochs is None else [*texts, f"recipe.epochs={epochs}"]:
            key, equals, value = (part.strip() for part in text.partition("="))
            if not equals or not value:
                raise ValueError(f"--set takes NAME=VALUE, such as layers=4, not {text!r}.")
            owner, name = self._find(key.replace("-", "_"))
            if name in self.given[owner]:
                raise ValueError(f"{name} is set twice. Give it once.")
            self.given[owner][name] = _parsed(name, value, self.defaults[owner][name])

    def _find(self, key: str) -> tuple[str, str]:
        """Whether it is the "model"'s or the "recipe"'s, which may be said as in model.steps."""
        said, _, name = key.rpartition(".")
        owners = [x for x, known in self.defaults.items() if name in known and said in ("", x)]
        if not owners:
            raise ValueError(f"There is no setting {key!r}. {self._choices({})}")
        if len(owners) > 1:
            raise ValueError(
                f"Both {self.model} and the recipe have {name}. Write model.{name} or "
                f"recipe.{name}."
            )
        return owners[0], name

    def _choices(self, unusable: dict[str, str]) -> str:
        options, fields = (
            ", ".join(name for name in known if name not in unusable) or "none"
            for known in self.defaults.values()
        )
        return f"The options of {self.model} are {options}. The recipe's fields are {fields}."

    def apply(
        self, dataset: Dataset, seed: int, start: Network | None = None
    ) -> tuple[Network, Recipe]:
        """The model and the recipe that suit the data, with these changes.

        With `start`, the model is that one, to be fine-tuned.
        """
        changes = self.given["recipe"]
        if start is None:
            model = build_model(self.model, dataset, seed=seed, **self.given["model"])
        elif self.given["model"]:
            name = next(iter(self.given["model"]))
            raise ValueError(f"A model from --from has its weights already, so {name} is fixed.")
        else:
            model = from_pretrained(start, dataset)
        recipe = recipe_for(dataset, model)
        if "epochs" in changes:
            recipe = replace(recipe, steps=None)
        recipe = replace(recipe, **changes)
        unusable = cannot_apply(dataset.task)
        if recipe.steps:
            unusable["epochs"] = "steps takes its place"
        if recipe.keep_best_of:
            unusable["validate_every"] = "keep_best_of takes its place, unless you set that to none"
        for name in changes.keys() & unusable.keys():
            raise ValueError(
                f"{name} cannot apply here, since {unusable[name]}. {self._choices(unusable)}"
            )
        return model, recipe


def _parsed(name: str, text: str, default: object) -> object:
    """The value that `text` stands for, if it is of the default's kind."""
    if isinstance(default, str):
        return text
    if isinstance(default, tuple | list):  # as mean,max or ("mean", "max")
        parts = [part.strip() for part in text.strip("()[]").split(",")]
        return tuple(_literal(part) for part in parts if part)
    value = _literal(text)
    if value is None and name in ("negatives_per_positive", "fan_out"):
        return None
    if type(default) is float and type(value) is int:
        return float(value)
    if type(default) in KINDS and type(value) is not type(default):
        raise ValueError(f"{name} must be {KINDS[type(default)]}, not {text!r}.")
    return value


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return WORDS.get(text.lower(), text)
