"""The exercises and quizzes of lesson 5."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from gtutor.anchors import anchor_distances, greedy_dominating_set
from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, forms_all_pairs
from gtutor.graph import Graph


def _networks(draw: Draw, *, connected: bool) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """(all distances, anchors, distances to them) of small graphs: a path first,
    then random trees."""
    graphs = [Graph([0, 1, 2], [1, 2, 3], 4)]
    if not connected:
        graphs.append(Graph([0, 2, 3], [1, 3, 4], 5))
    for _ in range(13):
        n = draw.integer(7, 12)
        graphs.append(
            Graph(range(1, n), [draw.integer(max(0, i - 3), i - 1) for i in range(1, n)], n)
        )
    for graph in graphs:
        anchors, spd = (
            greedy_dominating_set(graph, 1),
            anchor_distances(graph, range(graph.num_nodes)),
        )
        yield spd, anchors, spd[:, anchors]


def radius(distances: Tensor) -> Tensor:
    return distances.amin(dim=1).max()


def farthest_anchor(distances: Tensor) -> Tensor:
    """That is the distance to the farthest anchor. A node needs only its nearest one."""
    return distances.max()


def best_single_anchor(distances: Tensor) -> Tensor:
    """You took the maximum over the nodes first, which gives the radius of the best single anchor.
    First find each node's nearest anchor."""
    return distances.amax(0).min()


def nearest_node(distances: Tensor) -> Tensor:
    """You found each anchor's nearest node, which is itself. Take the minimum along `dim=1`."""
    return distances.amin(0).max()


def distance_cases(draw: Draw) -> Iterator[Case]:
    for spd, _, _ in _networks(draw, connected=False):
        yield (spd[:, [0, len(spd) - 1]],)


def undominated(spd: Tensor, anchors: Tensor, k: int) -> Tensor:
    covers = spd[anchors] <= k  # [K, N]
    only_one = covers.sum(dim=0) == 1
    return (covers & only_one).sum(dim=1)


def whole_balls(spd: Tensor, anchors: Tensor, k: int) -> Tensor:
    """Those are the sizes of the balls. Count only the nodes that no other anchor covers."""
    return (spd[anchors] <= k).sum(1)


def strictly_within(spd: Tensor, anchors: Tensor, k: int) -> Tensor:
    """A node exactly k edges away is covered too: use `<=`."""
    return undominated(spd, anchors, k - 1)


def gains_in_order(spd: Tensor, anchors: Tensor, k: int) -> Tensor:
    """Those are the greedy gains, which look only at the earlier anchors. A later anchor can cover
    a node too."""
    covers = spd[anchors] <= k
    return (covers & (covers.cumsum(0) == 1)).sum(1)


def loss_cases(draw: Draw) -> Iterator[Case]:
    for i, (spd, anchors, _) in enumerate(_networks(draw, connected=False)):
        yield spd, anchors, 1 + (i > 5)


def worst_excess(spd: Tensor, distances: Tensor) -> Tensor:
    through = (distances[:, None, :] + distances[None, :, :]).amin(dim=2)
    excess = (through - spd).fill_diagonal_(0)
    return excess[spd.isfinite()].max()


def counts_the_diagonal(spd: Tensor, distances: Tensor) -> Tensor:
    """Your worst pair is a node with itself. Leave out i = j."""
    return ((distances[:, None] + distances).amin(2) - spd)[spd.isfinite()].max()


def infinity_minus_infinity(spd: Tensor, distances: Tensor) -> Tensor:
    """For two nodes in different pieces, both distances are infinite, and their difference is NaN.
    Leave those pairs out."""
    return ((distances[:, None] + distances).amin(2) - spd).fill_diagonal_(0).max()


def separate_anchors(spd: Tensor, distances: Tensor) -> Tensor:
    """You let i and j each go to their own nearest anchor. Both must use the same anchor, so add
    first and take the minimum afterwards."""
    return worst_excess(spd, distances.amin(1, keepdim=True))


def excess_cases(draw: Draw) -> Iterator[Case]:
    for spd, _, distances in _networks(draw, connected=False):
        yield spd, distances


def anchor_factors(distances: Tensor, c: Tensor) -> Tensor:
    reached = distances.isfinite()
    return (c * distances.where(reached, 0.0)).exp() * reached


def spoils_the_gradient(answer: Callable[..., Tensor]) -> str:
    c = torch.tensor(-1.0, requires_grad=True)
    with torch.enable_grad():
        total = answer(torch.tensor([[torch.inf, 2.0]]), c).sum()
    if not total.requires_grad:
        return "But no gradient reaches c, so a model could not learn it. Keep c a tensor."
    if torch.autograd.grad(total, c)[0].isfinite():
        return ""
    return (
        "But the gradient of c is NaN. Masking afterwards does not help, since the backward pass "
        "still multiplies by infinity. Replace the infinities before you multiply by c."
    )


def only_clamps(distances: Tensor, c: Tensor) -> Tensor:
    """A large finite distance gives a factor near 0 only while c is well below 0. Use a mask."""
    return (c * distances.clamp(max=1e4)).exp()


def forgets_to_mask(distances: Tensor, c: Tensor) -> Tensor:
    """An anchor that cannot be reached now counts as if it were at distance 0. Set its factor to 0
    afterwards."""
    return (c * distances.nan_to_num(posinf=0)).exp()


def factor_cases(draw: Draw) -> Iterator[Case]:
    apart = torch.tensor([[0.0, torch.inf], [2.0, 1.0]])
    yield apart, torch.tensor(-1.0)
    yield apart, torch.tensor(-1e-15)
    for _, _, distances in _networks(draw, connected=False):
        yield distances, torch.tensor(-draw.integer(1, 20) / 10)


def softmin_linear(phi_x: Tensor, phi_y: Tensor, v: Tensor, u: Tensor) -> Tensor:
    big_x = (u[:, :, None] * phi_x[:, None, :]).flatten(1)  # [N, K·r]
    big_y = (u[:, :, None] * phi_y[:, None, :]).flatten(1)
    return big_x @ (big_y.T @ v) / (big_x @ big_y.sum(dim=0))[:, None]


def _normalised(weights: Tensor, v: Tensor) -> Tensor:
    return weights @ v / weights.sum(1, keepdim=True)


def normalises_each_anchor(phi_x: Tensor, phi_y: Tensor, v: Tensor, u: Tensor) -> Tensor:
    """You normalised for each anchor, and so rebuilt the published form, in which u[i] cancels.
    Add up the anchors' numerators and their denominators, and divide once."""
    return torch.stack([_normalised(phi_x @ phi_y.T * column, v) for column in u.T]).mean(0)


def only_keys_know(phi_x: Tensor, phi_y: Tensor, v: Tensor, u: Tensor) -> Tensor:
    """The queries' features lack their factor u, so the bias does not depend on where the query
    is."""
    return _normalised(phi_x @ phi_y.T * u.sum(1), v)


def appends(phi_x: Tensor, phi_y: Tensor, v: Tensor, u: Tensor) -> Tensor:
    """Appending u to the features adds the two kernels. To multiply them, take all K·r products."""
    return _normalised(phi_x @ phi_y.T + u @ u.T, v)


def never_divides(phi_x: Tensor, phi_y: Tensor, v: Tensor, u: Tensor) -> Tensor:
    """That is the numerator. Divide each row by the total of its weights."""
    return (phi_x @ phi_y.T * (u @ u.T)) @ v


def softmin_cases(draw: Draw) -> Iterator[Case]:
    for _, _, distances in _networks(draw, connected=True):
        n = len(distances)
        phi_x, phi_y = (0.1 + draw.floats(n, 2).abs() for _ in "xy")
        yield phi_x, phi_y, draw.floats(n, 2), 0.5**distances


EXERCISES = {
    "radius": Exercise(
        "The radius of a set of anchors",
        radius,
        distance_cases,
        (
            "For each node, only the nearest anchor matters.",
            "A minimum along `dim=1`, then a maximum.",
        ),
        (farthest_anchor, best_single_anchor, nearest_node),
    ),
    "undominated": Exercise(
        "Is every anchor needed?",
        undominated,
        loss_cases,
        (
            "`spd[anchors] <= k` says which anchor covers which node.",
            "Find the nodes whose column has exactly one True, and count those in each row.",
        ),
        (whole_balls, strictly_within, gains_in_order),
    ),
    "worst_excess": Exercise(
        "The largest excess",
        worst_excess,
        excess_cases,
        (
            "Build SAPD as the lesson did, and subtract `spd`.",
            "Set the diagonal to 0, and keep only the entries where `spd.isfinite()`.",
        ),
        (counts_the_diagonal, infinity_minus_infinity, separate_anchors),
    ),
    "anchor_factors": Exercise(
        "Factors for a graph in pieces",
        anchor_factors,
        factor_cases,
        (
            "`distances.isfinite()` is the mask. You need it twice.",
            "Put 0 in place of each infinity, multiply by c, take the exp, and "
            "multiply by the mask.",
        ),
        (forgets_to_mask, only_clamps),
        objection=spoils_the_gradient,
    ),
    "softmin_linear": Exercise(
        "The soft minimum in linear time",
        softmin_linear,
        softmin_cases,
        (
            "A product of two dot products is one dot product: (u·u')(φ·φ') = Σ u[a] "
            "φ[f] · u'[a] φ'[f].",
            "`(u[:, :, None] * phi_x[:, None, :]).flatten(1)` are the K·r new features. Do "
            "the same for the keys, then apply lesson 4's linear attention.",
        ),
        (normalises_each_anchor, only_keys_know, appends, never_divides),
        without_loop=True,
        objection=lambda answer: forms_all_pairs(answer, 2, 2, 1, 2),
    ),
}

QUIZZES = {
    "covered": Quiz(
        "May the greedy algorithm choose a node that is already covered?",
        (
            (
                "No, that would waste an anchor.",
                "A node's gain is the number of uncovered nodes in its ball. The node itself need "
                "not be uncovered.",
            ),
            (
                "Yes, if its ball holds the most uncovered nodes.",
                "Think of a hub next to the first anchor, with many neighbours that have no other "
                "edge. One anchor on the hub covers them all. Otherwise each would need its own "
                "anchor.",
            ),
            (
                "Only when no uncovered node is left.",
                "Then the algorithm has already stopped.",
            ),
        ),
        right=1,
    ),
    "linear": Quiz(
        "Graphs of degree at most 6, k = 2, no cap. You double N. What happens to the work of "
        "attending once for each anchor?",
        (
            (
                "It doubles, since each attention is linear.",
                "Each attention is linear, but the number of anchors grows too.",
            ),
            (
                "It grows like N log N.",
                "The logarithm belongs to the greedy algorithm's guarantee. K itself grows like N.",
            ),
            (
                "It about quadruples.",
                "A ball holds at most 37 nodes, so K is at least N / 37. Twice the "
                "anchors times twice "
                "the nodes is four times the work.",
            ),
        ),
        right=2,
    ),
    "forgets": Quiz(
        "In the published form, two nodes at opposite ends of a connected graph "
        "have the same query "
        "vector. How do their attention outputs compare?",
        (
            (
                "They are identical.",
                "A query's own distance to an anchor cancels in that anchor's softmax, and the "
                "pooling treats all anchors alike. No other term depends on the query's position.",
            ),
            (
                "Each is dominated by its nearest anchor.",
                "That is the aim, and the soft minimum achieves it. The published mean gives near "
                "and far anchors the same share.",
            ),
            (
                "They differ, by more when c is more negative.",
                "A more negative c moves the weight towards the anchors, in the same way for all "
                "queries.",
            ),
        ),
        right=0,
    ),
}
