import re
from itertools import product
from types import SimpleNamespace

import pytest
import torch

from gtutor.datasets import Features, Task
from gtutor.models import check_model
from gtutor.models.checking import CHECKS
from gtutor.models.registry import MODELS
from tests.bodies import FAULTS, KeepsOneEdge, Right
from tests.helpers import ON_ANY_TASK

NUMBERS = SimpleNamespace(
    features=Features("numbers", (), (), real_columns=3, real_edge_columns=2),
    task=Task("node", "multiclass", ("y",), "accuracy", 3),
    split={},
)
BY_NUMBER = {"gt-reference", "graphormer", "sapdgt", "sapdgt-softmin", "dgt", "exphormer"}


@pytest.mark.parametrize(
    ("name", "dataset"), [*product(MODELS, [None]), *product(ON_ANY_TASK, [NUMBERS])]
)
def test_our_models_pass_and_only_those_that_break_ties_by_number_need_an_excuse(name, dataset):
    results = check_model(name, dataset, layers=2)
    assert results.keys() == CHECKS.keys()
    excused = {check for check, result in results.items() if result != "passed"}
    assert excused == ({"renumbering"} if name in BY_NUMBER else set())


def test_right_body_passes_and_torchs_generator_is_left_alone():
    state = torch.get_rng_state()
    assert set(check_model(Right, width=8).values()) == {"passed"}
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("body", FAULTS, ids=lambda body: body.__name__)
def test_each_mistake_fails_its_own_checks(body):
    with pytest.raises(ValueError, match=f"{body.__name__} fails") as raised:
        check_model(body)
    assert set(re.findall(r"^- ([a-z ]+):", str(raised.value), re.M)) == FAULTS[body]
    assert "It raised" not in str(raised.value)


def test_excuse_covers_its_own_check_and_must_name_one():
    def excused(excuses):
        return type("Excused", (KeepsOneEdge,), {"excused": excuses})

    assert check_model(excused({"renumbering": "why"}))["renumbering"] == "excused: why"
    with pytest.raises(ValueError, match="- renumbering"):
        check_model(excused({"saving": "why"}))
    with pytest.raises(ValueError, match="must map some of"):
        check_model(excused({"speed": "why"}))


def test_ablation_that_keeps_unused_weights_is_told_how_to_pass():
    class Switched(torch.nn.Module):
        def __init__(self, features, *, extra=True, always_created=False):
            super().__init__()
            self.width = 8
            self.extra = extra
            if extra or always_created:
                self.linear = torch.nn.Linear(8, 8)

        def forward(self, graph, h):
            return h + self.linear(h) if self.extra else h

    with pytest.raises(ValueError, match=r"gradients: body\.linear.*only when that option is on"):
        check_model(Switched, extra=False, always_created=True)
    for extra in (True, False):
        assert set(check_model(Switched, extra=extra).values()) == {"passed"}
