"""A model of one's own, in Python."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from gtutor.models import GT, Body, Readout, build_model, check_model, register_model
from gtutor.models.registry import MODELS, REGISTERED
from gtutor.ops import pool
from gtutor.training import (
    Recipe,
    attribute,
    load_model,
    predict,
    report,
    run_cell,
    save_model,
    train,
)
from tests.bodies import Right


def changed(**members):
    return type("Changed", (Right,), members)


@pytest.mark.parametrize("level", ["graph", "node"])
def test_own_model_is_built_trained_scored_saved_and_loaded(level, tiny, club, tmp_path):
    dataset = tiny if level == "graph" else club
    register_model("mine", Right)
    model = build_model("mine", dataset, width=8, sizes=(3, 4))
    history = train(model, dataset, Recipe(epochs=100, learning_rate=0.02))
    assert history[-1].loss < 0.8 * history[0].loss and "mine" in report(model, dataset).scores
    node = None if level == "graph" else 0
    assert attribute(model, dataset.graph.select([0]), node=node).any()
    save_model(model, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert torch.equal(predict(loaded, dataset.graph), predict(model, dataset.graph))
    assert loaded.options == {"width": 8, "sizes": (3, 4), "act": torch.relu}


def test_run_cell_sets_the_size_options_that_a_model_has(tiny):
    register_model("mine", Right)  # it has a width, and no layers
    wanted = sum(p.numel() for p in build_model("mine", tiny, width=32).parameters())
    assert run_cell(tiny, "mine", 0, budget=0.01)["parameters"] == wanted


def test_name_is_replaced_when_registered_again_but_never_a_built_in_one(tiny):
    register_model("mine", Right)
    register_model("mine", partial(GT, layers=1))
    assert len(build_model("mine", tiny).body.layers) == 1
    with pytest.raises(ValueError, match="built-in"):
        register_model("gt", Right)
    assert MODELS["gt"] is GT


def test_built_in_class_is_a_body_and_can_be_inherited_from(tiny):
    class Deeper(GT):
        def __init__(self, features, **options):
            super().__init__(features, layers=4, **options)

    register_model("deeper", Deeper)
    model = build_model("deeper", tiny, width=8)
    assert isinstance(model.body, Body) and (model.body.width, len(model.body.layers)) == (8, 4)


def test_prepare_and_readout_are_used_and_the_default_is_the_mean(tiny):
    for members, how in [({}, "mean"), ({"readout": Readout("max")}, "max")]:
        register_model("mine", changed(prepare=lambda _, g: g.add_self_loops(), **members))
        model = build_model("mine", tiny)
        looped = tiny.graph.add_self_loops()
        h = model.body(looped, model.embedding(looped.node_features))
        assert torch.equal(model(model.prepare(tiny.graph)), model.head(pool(looped, h, how)))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"forward": lambda _, g, h: h[:, :3]}, r"\[nodes, width\].*returned shape \[\d+, 3\]"),
        ({"forward": lambda _, g, h: pool(g, h)}, "gtutor does the pooling"),
        ({"forward": lambda _, g, h: (h, h)}, "returned a tuple"),
        ({"forward": lambda _, g, h: None}, "returned a NoneType"),
        ({"forward": lambda _, h: h}, r"forward\(self, graph, h\)"),
        ({"forward": nn.Module.forward}, r"forward\(self, graph, h\)"),
        ({"__init__": lambda self, features: nn.Module.__init__(self)}, "has no `width`"),
        ({"__init__": lambda self: None}, "cannot be made from `features`"),
        ({"__init__": lambda self, width=8: None}, "needs `features` first"),
        ({"__init__": lambda self, features, depth: None}, "'depth'.*a default"),
        ({"prepare": lambda _, g: None}, "prepare must return a Graph"),
        ({"readout": nn.Linear(2, 2)}, "must be a gtutor.models.Readout"),
    ],
)
def test_faulty_body_is_told_what_is_wrong(members, message, tiny):
    register_model("mine", body := changed(**members))
    with pytest.raises(ValueError, match=message):
        train(build_model("mine", tiny), tiny, Recipe(epochs=1))
    with pytest.raises(ValueError, match=message):
        check_model(body)


def test_what_is_no_class_of_module_is_refused():
    for arguments, message in [
        (("mine", Right(None)), "no brackets"),
        (("mine", dict), "no torch module"),
        ((Right, "mine"), "name comes first"),
    ]:
        with pytest.raises(ValueError, match=message):
            register_model(*arguments)


def test_loading_needs_the_class_and_notices_when_it_has_changed(tiny, tmp_path):
    register_model("mine", Right)
    save_model(build_model("mine", tiny), path := tmp_path / "m")
    REGISTERED.clear()
    with pytest.raises(ValueError, match=r"register_model\('mine', Right\).*--model-file"):
        load_model(path)
    register_model("mine", changed(forward=lambda self, graph, h: self.linear(h)))
    with pytest.raises(ValueError, match="no longer computes"):
        load_model(path)
    register_model("mine", GT)
    with pytest.raises(ValueError, match="does not fit today's Right"):
        load_model(path)


def test_option_that_cannot_be_saved_is_named_and_numpys_and_tied_weights_can(tiny, tmp_path):
    class Tied(Right):
        def __init__(self, features, *, width=8, rate=0.1, sizes=()):
            super().__init__(features, width)
            self.again = self.linear

    register_model("tied", Tied)
    options = {"width": np.int64(4), "rate": np.float32(0.5), "sizes": (np.int32(1),)}
    save_model(build_model("tied", tiny, **options), tmp_path / "m")
    assert load_model(tmp_path / "m").options == {"width": 4, "rate": 0.5, "sizes": (1,)}
    register_model("mine", Right)
    with pytest.raises(ValueError, match=r"option act=.* cannot be saved"):
        save_model(build_model("mine", tiny, act=torch.tanh), tmp_path / "m")
