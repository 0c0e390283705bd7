"""Try a model on the mistakes that graph models are prone to, after scikit-learn's checks."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace

import torch
from torch import Tensor, nn

from gtutor.chemistry import ATOM_SIZES, BOND_SIZES
from gtutor.graph import Graph, batch
from gtutor.models.checkpoints import put_together, take_apart
from gtutor.models.examples import example_graph
from gtutor.models.network import Network, evaluating
from gtutor.models.registry import build_from, check_class, find_model
from gtutor.models.settings import Described
from gtutor.task import Features, Task

LIKE_MOLECULES = SimpleNamespace(
    features=Features("example", ATOM_SIZES, BOND_SIZES),
    task=Task("graph", "regression", ("y",), "mae"),
    split={},
)


def check_model(
    model: str | Callable[..., nn.Module], dataset: Described | None = None, **options: object
) -> dict[str, str]:
    """Try a `Body` on small made-up graphs, and return each check's result.

    `model` is its class or its name, and `options` are its own. The graphs have the features of
    `dataset`, or else those of molecules. If a check fails, a ValueError lists each failure and its
    usual cause. A body whose `excused` maps a check's name to a reason may fail that one. It takes
    a second.

    >>> check_model("gcn")  # doctest: +NORMALIZE_WHITESPACE
    {'repeating': 'passed', 'renumbering': 'passed', 'batch mates': 'passed',
     'a lone node': 'passed', 'no edges': 'passed', 'gradients': 'passed', 'saving': 'passed'}
    """
    body = find_model(model) if isinstance(model, str) else model
    check_class(body)
    name = model if isinstance(model, str) else getattr(model, "__name__", "the model")
    described = LIKE_MOLECULES if dataset is None else dataset

    with _seeded():  # a wrong shape would fail every check, so it is raised here, alone
        first = Subject.make(name, body, described, options)
    excused = getattr(first.model.body, "excused", {})
    if not isinstance(excused, dict) or excused.keys() - CHECKS.keys():
        raise ValueError(f"{name}.excused must map some of {', '.join(CHECKS)} to reasons.")

    results = {}
    failures = []
    for title, check in CHECKS.items():
        try:
            with _seeded():
                fault = check(Subject.make(name, body, described, options))
        except Exception as error:  # the model's own code may raise anything
            fault = f"It raised {type(error).__name__}: {error}"
        if not fault:
            results[title] = "passed"
        elif title in excused:
            results[title] = f"excused: {excused[title]}"
        else:
            failures.append(f"- {title}: {fault}")
    if failures:
        raise ValueError("\n".join([f"{name} fails {len(failures)} of the checks:", *failures]))
    return results


@contextlib.contextmanager
def _seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        yield


@dataclass(frozen=True)
class Subject:
    """A new model for one check, and the class that it was made from."""

    model: Network
    body: Callable[..., nn.Module]

    @classmethod
    def make(
        cls,
        name: str,
        body: Callable[..., nn.Module],
        dataset: Described,
        options: dict[str, object],
    ) -> "Subject":
        subject = cls(build_from(name, body, dataset, 1, options), body)
        subject.nodes(subject.graph())  # a lazy module now gets its weights
        with torch.no_grad():  # a weight that starts at zero would hide the mistakes behind it
            for weight in subject.model.parameters():
                weight.add_(0.1 * torch.randn_like(weight))
        return subject

    def graph(self, nodes: int = 9, bonds: int = 11, seed: int = 0) -> Graph:
        return example_graph(self.model.features, nodes, bonds, seed)

    def nodes(self, raw: Graph) -> Tensor:
        """[nodes, width]: what the body returns in evaluation, before pooling can blur it."""
        return self.nodes_of_prepared(self.model.prepare(raw))

    def nodes_of_prepared(self, graph: Graph) -> Tensor:
        outputs = []
        hook = self.model.body.register_forward_hook(lambda _, __, h: outputs.append(h))
        with hook, evaluating(self.model), _seeded():
            self.model(graph)
        return outputs[0]

    def step(self, raw: Graph) -> str:
        """A forward and a backward pass in training. Says what is not finite, if anything."""
        out = self.model.train()(self.model.prepare(raw))
        if not out.isfinite().all() or not self.nodes(raw).isfinite().all():
            return "The output is NaN or infinite."
        (out * torch.randn_like(out)).sum().backward()
        for name, weight in self.model.named_parameters():
            if weight.grad is not None and not weight.grad.isfinite().all():
                return f"The gradient of {name} is NaN or infinite."
        return ""


def _differ(a: Tensor, b: Tensor) -> bool:
    """By more than rounding. What is not finite is left to the checks that look for it."""
    largest = float(a.detach().nan_to_num(0, 0, 0).abs().max())
    return not torch.allclose(a, b, rtol=0, atol=2e-4 * largest, equal_nan=True)


def repeating(subject: Subject) -> str:
    graph = subject.model.prepare(subject.graph())
    with evaluating(subject.model):
        if _differ(subject.model(graph), subject.model(graph)):
            return (
                "Two evaluations of one graph differ. Give F.dropout `training=self.training`, "
                "and draw random features once, in __init__."
            )
    return ""


def renumbering(subject: Subject) -> str:
    for seed in range(3):
        graph = subject.graph(12, 15, seed)
        assert graph.node_features is not None and graph.edge_features is not None
        old = torch.randperm(graph.num_nodes)  # for each new number
        new = old.argsort()
        edges = torch.randperm(graph.num_edges)
        shuffled = graph.replace(
            src=new[graph.src[edges]],
            dst=new[graph.dst[edges]],
            node_features=graph.node_features[old],
            edge_features=graph.edge_features[edges],
        )
        if _differ(subject.nodes(graph)[old], subject.nodes(shuffled)):
            return (
                "Numbering the nodes and edges in another order changes the nodes' vectors. Does "
                "it use a node's number, or `out[dst] += ...`, which keeps one edge of several?"
            )
    return ""


def batch_mates(subject: Subject) -> str:
    graphs = [subject.graph(), subject.graph(5, 4, seed=1), subject.graph(14, 20, seed=2)]
    alone = [subject.nodes(graph) for graph in graphs]
    prepared = subject.model.prepare(batch(graphs))
    if _differ(torch.cat(alone), subject.nodes_of_prepared(prepared)):
        return (
            "A graph gets another result in a batch than alone. Keep attention, sums and means "
            "within each graph: pass `graph=graph` to an attention, or use `pool`."
        )
    if _differ(torch.cat([alone[2], alone[0]]), subject.nodes_of_prepared(prepared.select([2, 0]))):
        return (
            "Graphs that are selected from a prepared batch, as in training, get other results. "
            "`prepare` must keep its findings in the graph, and use no batch-wide node numbers."
        )
    return ""


def a_lone_node(subject: Subject) -> str:
    try:
        fault = subject.step(subject.graph(1, 0))
    except ValueError as error:
        if "more than 1 value per channel" not in str(error):
            raise
        return "nn.BatchNorm1d cannot train on one node. Use nn.LayerNorm or GraphTransformerLayer."
    return fault and f"{fault} Does it divide by a degree or a spread of 0?"


def no_edges(subject: Subject) -> str:
    fault = subject.step(subject.graph(4, 0)) or subject.step(subject.graph(6, 2))
    return fault and f"{fault} A node with no incoming edge has degree 0, and an empty softmax."


def gradients(subject: Subject) -> str:
    if fault := subject.step(batch([subject.graph(seed=seed) for seed in range(8)])):
        return fault
    for name, weight in subject.model.named_parameters():
        if weight.requires_grad and weight.grad is None:
            return (
                f"{name} gets no gradient, so it never learns. Is it unused, or detached? If an "
                "option switches it off, as in an ablation, create it only when that option is on."
            )
    return ""


def saving(subject: Subject) -> str:
    graph = subject.graph()
    subject.model.train()(subject.model.prepare(graph))  # this moves any running statistics
    loaded = put_together(*take_apart(subject.model, subject.body), subject.body)
    if _differ(subject.nodes(graph), Subject(loaded, subject.body).nodes(graph)):
        return (
            "Saved and loaded, it gives other results. Keep layers in an nn.ModuleList and not in "
            "a list, and give a random tensor to `register_buffer`."
        )
    return ""


CHECKS: dict[str, Callable[[Subject], str]] = {
    "repeating": repeating,
    "renumbering": renumbering,
    "batch mates": batch_mates,
    "a lone node": a_lone_node,
    "no edges": no_edges,
    "gradients": gradients,
    "saving": saving,
}
