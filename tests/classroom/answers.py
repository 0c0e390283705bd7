"""Right answers to the assignments, written another way: by loops, autograd and other libraries.

A name here is that of a problem. `RESULTS` has the code for the problems on a student's own data.
"""

import itertools
import math
import statistics

import networkx as nx
import numpy as np
import scipy.linalg
import torch


def into(dst, node):
    return [e for e, i in enumerate(dst.tolist()) if i == node]


def entropy(dst, weights, n):
    w = weights.tolist()
    return [-sum(w[e] * math.log(w[e]) for e in into(dst, i) if w[e]) for i in range(n)]


def sddmm_backward(src, dst, q, k, d_scores):
    dense = torch.zeros(len(q), len(q)).index_put((dst, src), d_scores, accumulate=True)
    return dense @ k / q.shape[1] ** 0.5, dense.T @ q / q.shape[1] ** 0.5


def softmax_backward(dst, weights, d_weights, n):
    out = torch.zeros_like(weights)
    for e in range(len(dst)):
        for f in into(dst, dst[e]):
            out[e] += d_weights[f] * weights[f] * (float(e == f) - weights[e])
    return out


def best_edge(dst, scores, n):
    return [max(into(dst, i), key=lambda e: scores[e], default=-1) for i in range(n)]


def softmax_with_sink(dst, scores, sink):
    out = torch.zeros_like(scores)
    for i in range(len(sink)):
        out[dst == i] = torch.cat([sink[i : i + 1], scores[dst == i]]).softmax(0)[1:]
    return out


def gatv2_weights(src, dst, q, k, a):
    total = q[dst] + k[src]
    scores = torch.einsum("ehd,hd->eh", torch.maximum(total, 0.2 * total), a)
    for i in range(len(q)):
        scores[dst == i] = scores[dst == i].softmax(0)
    return scores


def gated_mean(src, dst, q, k, v, epsilon):
    above, below = torch.zeros_like(v), torch.full_like(v, epsilon)
    for j, i in zip(src, dst, strict=True):
        above[i] += v[j] / (1 + (-q[i] - k[j]).exp())
        below[i] += 1 / (1 + (-q[i] - k[j]).exp())
    return above / below


def neighbour_std(src, dst, h):
    return [
        [statistics.pstdev(column[src[dst == i]].tolist() or [0]) for column in h.T]
        for i in range(len(h))
    ]


def graph_norm(h, graph_id, alpha):
    for g in graph_id.unique():
        c = h[graph_id == g] - alpha * h[graph_id == g].mean(0)
        h[graph_id == g] = c * (c.square().mean(0) + 1e-5).rsqrt()
    return h


def rollout(src, dst, weights, target, n):
    h = torch.zeros(n, requires_grad=True)
    out = h
    for layer in weights:
        out = 0.5 * out + 0.5 * torch.zeros(n).scatter_add(0, dst, layer * out[src])
    return torch.autograd.grad(out[target], h)[0]


def heat_pe(adjacency, times):
    laplacian = nx.laplacian_matrix(nx.from_numpy_array(adjacency.numpy())).toarray()
    return np.array([scipy.linalg.expm(-t * laplacian).diagonal() for t in times.tolist()]).T


def resistance_pe(adjacency):
    g, out = nx.from_numpy_array(adjacency.numpy()), [0.0] * len(adjacency)
    for piece in nx.connected_components(g):
        for i, j in itertools.permutations(piece, 2):
            out[i] += nx.resistance_distance(g.subgraph(piece), i, j) / len(piece)
    return out


def count_colours(adjacency, colours, rounds):
    colours, counts = colours.tolist(), []
    for _ in range(rounds):
        seen = [sorted(colours[j] for j in row.nonzero()) for row in adjacency]
        colours = [repr(pair) for pair in zip(colours, seen, strict=True)]
        counts.append(len(set(colours)))
    return counts


def average_precision(labels, scores):
    return statistics.mean(labels[scores >= s].mean().item() for s in scores[labels == 1])


def ablate(x, y, is_train, group, penalty):
    from sklearn.linear_model import Ridge

    x = (x / x[is_train].std(0)).numpy()  # Ridge's intercept does the centring
    y, train, errors = y.numpy(), is_train.numpy(), []
    for g in [None, *group.unique().tolist()]:
        columns = x[:, [each != g for each in group.tolist()]]
        fitted = Ridge(penalty).fit(columns[train], y[train])
        errors.append(np.mean((fitted.predict(columns[~train]) - y[~train]) ** 2))
    return errors


def antithetic_features(x, W):
    rows = [[math.exp(s * w @ a - a @ a / 2) for s in (1, -1) for w in W] for a in x]
    return torch.tensor(rows) / math.sqrt(2 * len(W))


def antithetic_error(x, y, r):
    """By quadrature, with no formula: only the part of w along x + y matters."""
    points, weights = np.polynomial.hermite_e.hermegauss(80)
    pair = np.cosh(torch.cdist(x, -y).numpy()[..., None] * points)
    mean = np.average(pair, -1, weights)
    return np.sqrt(np.average((pair - mean[..., None]) ** 2, -1, weights) / r) / mean


def trig_features(x, W):
    waves = torch.polar((x.norm(dim=1, keepdim=True) ** 2 / 2).exp(), x @ W.T) / len(W) ** 0.5
    return torch.hstack([waves.real, waves.imag])


def causal_attention(phi_x, phi_y, v, graph_id):
    out, start = torch.zeros_like(v), 0
    for i, g in enumerate(graph_id.tolist()):
        start = start if g == graph_id[start] else i
        kernel = phi_y[start : i + 1] @ phi_x[i]
        out[i] = kernel @ v[start : i + 1] / kernel.sum()
    return out


def corrected_attention(src, dst, exact, phi_x, phi_y, v):
    out = torch.zeros_like(v)
    for i in range(len(v)):
        kernel = phi_y @ phi_x[i]
        kernel[src[dst == i]] = exact[dst == i]
        out[i] = kernel @ v / kernel.sum()
    return out


def lower_bound(distances):
    rows = distances.tolist()
    return [
        [max(abs(a - b) if a != b else 0.0 for a, b in zip(p, q, strict=True)) for q in rows]
        for p in rows
    ]


def cell_graph(src, dst, distances):
    cell = [row.index(min(row)) for row in distances.tolist()]
    out = np.zeros((distances.shape[1],) * 2)
    for j, i in zip(src, dst, strict=True):
        out[cell[i], cell[j]] += cell[i] != cell[j]
    return out


def confused_pairs(distances):
    groups = itertools.groupby(sorted(distances.tolist()))
    return sum(math.comb(len(list(group)), 2) for _, group in groups)


def after_new_bond(distances, u, v, from_u, from_v):
    return [
        [
            min(d, from_u[i].item() + 1 + at_v, from_v[i].item() + 1 + at_u)
            for d, at_u, at_v in zip(row, distances[u].tolist(), distances[v].tolist(), strict=True)
        ]
        for i, row in enumerate(distances.tolist())
    ]


def greedy_multicover(covers, times):
    balls, chosen = [set(row.nonzero()[:, 0].tolist()) for row in covers], []
    for _ in balls:
        needy = {i for i in range(len(balls)) if sum(i in balls[a] for a in chosen) < times}
        best = max(range(len(balls)), key=lambda a: (a not in chosen) * len(balls[a] & needy))
        if best not in chosen and balls[best] & needy:
            chosen.append(best)
    return chosen


def edge_loads(src, dst, spd):
    g = nx.Graph(zip(src.tolist(), dst.tolist(), strict=True))
    used = [
        {edge for path in nx.all_shortest_paths(g, i, j) for edge in itertools.pairwise(path)}
        for i in g
        for j in nx.node_connected_component(g, i)
    ]
    edges = zip(src.tolist(), dst.tolist(), strict=True)
    return [sum(edge in own for own in used) for edge in edges]


def cut_sizes(src, dst, order):
    inside, sizes = np.zeros(len(order), bool), []
    for node in order.tolist()[:-1]:
        inside[node] = True
        sizes.append(int((inside[src.numpy()] & ~inside[dst.numpy()]).sum()))
    return sizes


def visited(A, steps):
    chances = torch.zeros_like(A)
    walks = [([i], 1.0) for i in range(len(A))]
    for _ in range(steps):
        near = [row.nonzero()[:, 0].tolist() or [i] for i, row in enumerate(A)]
        walks = [([*w, j], p / len(near[w[-1]])) for w, p in walks for j in near[w[-1]]]
    for walk, chance in walks:
        chances[walk[0], list(set(walk))] += chance
    return chances


def hub_summary(h, query, graph_id):
    return torch.stack([(h[graph_id == g] @ query).softmax(0) @ h[graph_id == g] for g in graph_id])


def hear_others(q, k, v):
    rows = []
    for i in range(len(q)):
        weights = k.sigmoid() @ q[i].sigmoid()
        weights[i] = 0
        rows.append((weights @ v / weights.sum()).tolist())
    return rows


AS_NETWORKX = "g = nx.Graph(zip(my_graph.src.tolist(), my_graph.dst.tolist()))\n"


def jaccard(A):
    sets = [set(row.nonzero()[:, 0].tolist()) for row in A]
    return torch.tensor([[len(a & b) / max(1, len(a | b)) for b in sets] for a in sets])


def pagerank(src, dst, num_nodes, source, restart, steps):
    g = nx.Graph(zip(src.tolist(), dst.tolist(), strict=True))
    p = {source: 1.0}
    for _ in range(steps):
        p, before = {source: restart}, p
        for u, chance in before.items():
            for v in g[u]:
                p[v] = p.get(v, 0) + (1 - restart) * chance / len(g[u])
    return torch.tensor([p.get(v, 0.0) for v in range(num_nodes)])


def usable(pairs, links, num_nodes):
    g = nx.Graph(links.tolist())
    return torch.tensor([u != v and not g.has_edge(u, v) for u, v in pairs.tolist()])


def chance_of_first(higher, candidates, m):
    return math.comb(candidates - higher, m) / math.comb(candidates, m)


def weighted_mean(values, dst, chance, num_nodes):
    rows = [(values[dst == i], 1 / chance[dst == i]) for i in range(num_nodes)]
    return torch.tensor([float(x @ w / w.sum()) if len(x) else 0.0 for x, w in rows])


RESULTS = {
    "a1": """
A = torch.zeros(24, 24).index_put((my_graph.dst, my_graph.src), my_weights)
most_heard = int(A.sum(0).argmax())
effective_neighbours = statistics.mean(1 / float(row @ row) for row in A)""",
    "a2": AS_NETWORKX
    + """
far = lambda h: len(list(nx.non_edges(nx.power(h, 3))))
out_of_reach = far(g)
after_shortcut = min(far(nx.Graph([*g.edges, new])) for new in nx.non_edges(g))""",
    "a3": """
best_profit = max(8 * my_labels[my_scores > t].sum() - (my_scores > t).sum() for t in my_scores)
enrichment = round(float(my_labels[my_scores.topk(30).indices].sum() * 10 / my_labels.sum()), 2)""",
    "a4": """
from gtutor.attention import kernel_error
share = lambda x, y: (kernel_error(x[:, None], y[:, None], 256, scale=1) <= 0.1).sum() / 1600
share_within, share_centred = share(my_x, my_y), share(my_x - my_x.mean(0), my_y - my_y.mean(0))""",
    "a5": AS_NETWORKX
    + """
d = dict(nx.all_pairs_shortest_path_length(g))
excess = lambda some: [min(d[i][a] + d[a][j] for a in some) - d[i][j] for i in g for j in g]
exact_pairs = excess(my_anchors.tolist()).count(0)
least_excess = min(sum(excess([*my_anchors.tolist(), new])) for new in g)""",
    "a6": AS_NETWORKX
    + """
with_ring = nx.MultiGraph(g)
nx.add_cycle(with_ring, my_order.tolist())
newly_heard = 2 * (len(nx.power(nx.Graph(with_ring), 3).edges) - len(nx.power(g, 3).edges))
new_gap = round(sorted(nx.normalized_laplacian_spectrum(with_ring))[1], 4)""",
    "a7": AS_NETWORKX
    + """
open_pairs = len(nx.power(g, 2).edges) - len(g.edges)
largest_field = max(len(nx.ego_graph(g, i, 3)) for i in g)""",
}
