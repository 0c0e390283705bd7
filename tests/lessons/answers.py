"""A second right answer to every exercise, written in another way than the solution."""

import itertools
import math

import networkx as nx
import numpy as np
import torch
from scipy.stats import rankdata, sem
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from gtutor import Graph
from gtutor.attention import linear_attention
from gtutor.models import simple_attention
from tests.helpers import attention_by_loop


def scatter(rows, index, n):
    out = torch.zeros(n, *rows.shape[1:])
    for row, i in zip(rows, index, strict=True):
        out[i] += row
    return out


def rowwise(rows, like):
    return torch.stack(rows) if rows else like[:0]


def masked_softmax(scores, allowed):
    scores.exp_().mul_(allowed)  # changing its input must not hurt an answer
    return scores / scores.sum(1, keepdim=True).clamp(min=1e-30)


def edges_as_bias(src, dst, n):
    pairs = list(zip(dst.tolist(), src.tolist(), strict=True))
    counts = [[pairs.count((i, j)) for j in range(n)] for i in range(n)]
    return torch.tensor([[math.log(c) if c else -math.inf for c in row] for row in counts])


def useful_eigenvalues(laplacian, k):
    values = sorted(x for x in np.linalg.eigvals(laplacian.numpy()).real if x > 0.005)
    return np.array([*values, *[0] * k][:k], dtype=float)


def flip_signs(positions, graph_id, coins):
    for g, c in coins.nonzero():
        positions[graph_id == g, c] *= -1
    return positions


ANSWERS = {
    "01.gat_scores": lambda src, dst, q, k, a, b: torch.tensor(
        [max(x := float(a @ q[i] + b @ k[j]), 0.2 * x) for j, i in zip(src, dst, strict=True)]
    ),
    "14.leaked": lambda held_out, kept: torch.tensor(
        [nx.Graph(kept.tolist()).has_edge(u, v) for u, v in held_out.tolist()]
    ),
    "14.resource_allocation": lambda A: sum(torch.outer(w, w) / w.sum() for w in A if w.any()),
    "14.rank_of": lambda scores, target, candidates: rankdata(
        -torch.cat([scores[[target]], scores[candidates]])
    )[0],
    "14.walk_counts": lambda A, source, steps: torch.column_stack(
        [A.matrix_power(k + 1)[source] for k in range(steps)]
    ),
    "14.ranking_loss": lambda scores, targets, allowed: (
        (scores.exp() * allowed).sum(1).log() - scores[range(len(targets)), targets]
    ).mean(),
    "15.most_nodes": lambda size, fan_out, layers: size * len(nx.balanced_tree(fan_out, layers)),
    "15.estimated_sum": lambda values, dst, degree: torch.stack(
        [values[dst == i].mean().nan_to_num() * d for i, d in enumerate(degree)]
    ),
    "15.mean_of_samples": lambda scores, values, fan_out: torch.stack(
        [
            scores[list(kept)].softmax(0) @ values[list(kept)]
            for kept in itertools.permutations(range(len(scores)), fan_out)
        ]
    ).mean(),
    "15.hop_tokens": lambda M, x, hops: torch.stack(
        [M.matrix_power(k) @ x for k in range(hops + 1)], dim=1
    ),
    "15.induced": lambda src, dst, keep: torch.searchsorted(
        keep.nonzero()[:, 0], torch.stack([src, dst])[:, keep[src] * keep[dst]]
    ),
    "13.standardised": lambda x: torch.tensor(StandardScaler().fit_transform(x.double().numpy())),
    "13.known_error": lambda outputs, targets: ((outputs - targets.nan_to_num()) ** 2)[
        targets.isfinite()
    ].mean(),
    "13.masked_loss": lambda logits, elements, hidden: (
        -torch.stack(
            [row.log_softmax(0)[e] for row, e, h in zip(logits, elements, hidden, strict=True) if h]
        ).mean()
    ),
    "13.ridge_by_pairs": lambda z, y, new, penalty: torch.tensor(
        Ridge(penalty, fit_intercept=False).fit(z.double(), y.double()).predict(new.double())
    ),
    "13.min_max": lambda a, b: 2 / (1 + torch.cdist(a, b, 1) / (a.sum(1)[:, None] + b.sum(1))) - 1,
    "10.colours_after": lambda A, colours: len(
        {(int(c), *sorted(colours[row > 0].tolist())) for c, row in zip(colours, A, strict=True)}
    ),
    "10.distance_counts": lambda spd, longest: torch.tensor(
        [[row.count(d) for d in range(longest + 1)] for row in spd.tolist()]
    ),
    "10.share_heard": lambda A, layers: torch.linalg.multi_dot(
        [torch.eye(len(A)), *[(A + torch.eye(len(A))).log().softmax(1)] * layers]
    ),
    "10.look_up": lambda keys, values, asked: torch.stack(
        [values[column > 0].mean(0) for column in keys.T]
    )[asked.argmax(1)],
    "10.precision_at": lambda labels, scores, k: labels[scores.topk(k).indices].sum() / k,
    "11.first_arrival": lambda walks: torch.tensor(
        [[[x > 0 for x in [*pair, 1]].index(True) for pair in row] for row in walks.tolist()]
    ),
    "11.pair_output": lambda weights, v, u, W3: (weights[:, :, None] * (v + u @ W3)).sum(1),
    "11.ring_through": lambda order: nx.to_numpy_array(
        nx.cycle_graph(order.tolist()), range(len(order))
    ),
    "11.spectral_gap": lambda A: sorted(nx.normalized_laplacian_spectrum(nx.Graph(A.numpy())))[1],
    "11.simple_linear": lambda q, k, v: simple_attention(Graph([], [], len(v)), q, k, v),
    "12.scaled_mean": lambda src, dst, v: torch.stack(
        [
            v[src[dst == i]].mean(0).nan_to_num() * math.log(1 + (dst == i).sum())
            for i in range(len(v))
        ]
    ),
    "12.centred": lambda scores, ids: scores - torch.stack([scores[ids == g].mean() for g in ids]),
    "12.layer_size": lambda width, hidden: sum(
        p.numel() for p in torch.nn.TransformerEncoderLayer(width, 1, hidden).parameters()
    ),
    "12.honest_error": lambda valid, test: min(
        zip(valid.sum(1).tolist(), test.mean(1).tolist(), strict=True)
    )[1],
    "12.lead_noise": lambda a, b: math.hypot(sem((a - b).mean(0)), sem((a - b).mean(1))),
    "09.least_time": lambda ops, traffic, peak, bandwidth: sum(
        n / min(peak, bandwidth * n / size) for n, size in zip(ops, traffic, strict=True)
    ),
    "09.merge": lambda a, b: (
        torch.cat([a[:1], a[1:] + b[1:] / (a[0] - b[0]).exp()])
        if a[0] >= b[0]
        else ANSWERS["09.merge"](b, a)
    ),
    "09.starts": lambda dst, n: torch.stack([(dst < i).sum() for i in range(n + 1)]),
    "09.d_values": lambda src, dst, w, d_out: (
        torch.zeros(len(d_out), len(d_out)).index_put((dst, src), w, accumulate=True).T @ d_out
    ),
    "09.attention_share": lambda s, gain: s * (gain - 1) / (gain * (s - 1)),
    "08.conflicting": lambda molecule, labels: torch.tensor(
        [len({y for y in labels[molecule == m].tolist() if y == y}) > 1 for m in molecule]
    ),
    "08.tanimoto": lambda a, b: torch.tensor(
        [[(x & y).sum() / max(1, (x | y).sum()) for y in b.bool()] for x in a.bool()]
    ),
    "08.leaked": lambda family, is_train: sum(
        f in family[is_train].tolist() for f in family[~is_train].tolist()
    ),
    "08.calibration_error": lambda labels, p, bins: sum(
        (labels - p)[(p * bins).floor().clamp(max=bins - 1) == b].sum().abs() / len(p)
        for b in range(bins)
    ),
    "08.integrate": lambda h, gradients: torch.einsum("nw,snw->n", h, gradients) / len(gradients),
    "00.count_incoming": lambda src, dst, n: scatter(torch.ones(len(dst)), dst, n),
    "00.pick_rows": lambda x, index: rowwise([x[i] for i in index.tolist()], x),
    "00.add_rows": scatter,
    "00.all_dots": lambda a, b: np.inner(a.numpy(), b.numpy()),
    "00.neighbour_mean": lambda src, dst, h: torch.stack(
        [h[src[dst == i]].mean(0).nan_to_num() for i in range(len(h))]
    ),
    "01.masked_softmax": masked_softmax,
    "01.sddmm": lambda src, dst, q, k: (k @ q.T)[src, dst] / math.sqrt(q.shape[1]),
    "01.spmm": lambda src, dst, w, v: scatter(torch.diag(w) @ v[src], dst, len(v)),
    "01.edge_softmax": lambda src, dst, s, n: torch.tensor(
        [(s[e].double() - s[dst == dst[e]].double().logsumexp(0)).exp() for e in range(len(s))]
    ),
    "01.many_heads": lambda src, dst, *qkv: attention_by_loop(Graph(src, dst, len(qkv[0])), *qkv),
    "01.edges_as_bias": edges_as_bias,
    "02.differences": lambda src, dst, h: scatter(h[src] - h[dst], dst, len(h)),
    "02.within_hops": lambda a, hops: nx.floyd_warshall_numpy(nx.DiGraph(a.numpy())) <= hops,
    "02.renumber": lambda src, dst, order: torch.tensor(
        [[order.tolist().index(i) for i in end] for end in (src, dst)]
    ),
    "02.post_norm": lambda h, update: torch.nn.LayerNorm(h.shape[1])(h + update),
    "02.edge_attention": lambda src, dst, q, k, v, e: attention_by_loop(
        Graph(src, dst, len(q)), q, k, v, edge_k=e, edge_v=e
    ),
    "03.pairwise_auc": roc_auc_score,
    "03.safe_laplacian": lambda a: nx.normalized_laplacian_matrix(nx.Graph(a.numpy())).toarray(),
    "03.useful_eigenvalues": useful_eigenvalues,
    "03.flip_signs": flip_signs,
    "03.mean_pool": lambda h, ids, n: torch.stack([h[ids == g].mean(0) for g in range(n)]),
    "03.true_probability": lambda p, share: (p.logit() + math.log(share)).sigmoid(),
    "04.summaries": lambda f, v, ids, n: torch.stack(
        [f[ids == g].T @ v[ids == g] for g in range(n)]
    ),
    "04.safe_attention": lambda x, y, v: (
        (x.double() + y.double().logsumexp(0)).softmax(1) @ (y.double().softmax(0).T @ v.double())
    ),
    "04.features_needed": lambda q, k, c: (
        math.expm1((q + k).norm() ** 2 / math.sqrt(len(q))) / c / c
    ),
    "04.centring_bias": lambda x, y: (x @ y.T).mean(0) - (x @ y.T).mean(),
    "04.grid_factors": lambda rows, cols, side: torch.tensor(
        [[abs(p - a) for p in place for a in range(side)] for place in zip(rows, cols, strict=True)]
    ),
    "05.radius": lambda d: max(min(row) for row in d.tolist()),
    "05.undominated": lambda spd, anchors, k: torch.tensor(
        [
            sum(row[a] <= k and all(row[b] > k for b in anchors if b != a) for row in spd.tolist())
            for a in anchors
        ]
    ),
    "05.worst_excess": lambda spd, d: max(
        min(d[i] + d[j]) - spd[i, j]
        for i in range(len(d))
        for j in range(i)
        if spd[i, j] < math.inf
    ),
    "05.anchor_factors": lambda d, c: torch.where(d.isinf(), 0, c.exp() ** d.clamp(max=99)),
    "05.softmin_linear": lambda x, y, v, u: (
        torch.einsum("if,ia,fad->id", x, u, torch.einsum("jf,ja,jd->fad", y, u, v))
        / ((x @ (y.T @ u)) * u).sum(1, keepdim=True)
    ),
    "06.tree_size": lambda A, k: sum(A.matrix_power(t).sum(1) for t in range(k + 1)),
    "06.subgraph_edges": lambda A, k: torch.tensor(
        [nx.ego_graph(nx.Graph(A.numpy()), i, k).number_of_edges() for i in range(len(A))]
    ),
    "06.joined": lambda q, sq: torch.hstack([q, sq]) * math.sqrt(1 / math.sqrt(q.shape[1])),
    "06.longest": lambda c, r: math.sqrt(math.log1p(c * c * r) / 4),
    "06.lsat_head": lambda q, k, sq, sk, v, W: linear_attention(
        torch.hstack([q, sq])[:, None],
        torch.hstack([k, sk])[:, None],
        v[:, None],
        W,
        scale=q.shape[1] ** -0.5,
    )[:, 0],
    "07.by_chance": lambda src, labels: (labels[src][:, None] == labels[src]).float().mean(),
    "07.gcn_matrix": lambda A: torch.tensor(
        np.eye(len(A))
        - nx.normalized_laplacian_matrix(nx.Graph(A.numpy() + np.eye(len(A)))).toarray()
    ),
    "07.times_mask": lambda P, z: (F := torch.eye(len(P)) + P + P @ P) @ (F.T @ z),
    "07.examples_needed": lambda p, margin: (2 * math.sqrt(p - p * p) / margin) ** 2,
    "07.paired_noise": lambda a, b: sem((a - b).numpy()),
}
