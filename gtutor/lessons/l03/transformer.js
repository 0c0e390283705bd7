// The forward pass of gtutor's `gt`, in evaluation. The names are those of its state_dict.

import { dot, range, softmax, sum, unpack } from "../../widgets/js/numbers.js";
import { randomWalks, ringReturns } from "./positions.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Floats, Matrix } from "../../widgets/js/numbers.js" */
/**
 * @typedef {object} Model
 * @property {Record<string, Floats>} weights
 * @property {Record<string, number>} valences For each element, in the order of its category.
 * @property {number} layers
 * @property {number} heads
 * @property {number} steps Of the random walks.
 * @property {number} mean Of the target.
 * @property {number} std
 */

const LONGEST_RING = 8;
const EPSILON = 1e-5; // BatchNorm's

/** @type {(a: number[], b: number[]) => number[]} */
const add = (a, b) => a.map((value, i) => value + b[i]);

/** @param {number[]} x */
const relu = (x) => x.map((value) => Math.max(0, value));

/**
 * Each atom's hydrogens: what its bonds leave of its valence. Below zero, it cannot exist.
 * @type {(model: Model, molecule: Drawing) => number[]}
 */
export function hydrogens({ valences }, { symbols, edges }) {
  const left = symbols.map((symbol) => valences[symbol]);
  for (const [u, v, order] of edges) {
    left[u] -= order;
    left[v] -= order;
  }
  return left;
}

/**
 * @param {Model} model
 * @param {Drawing} molecule
 */
export function forward(model, molecule) {
  const table = (/** @type {string} */ name) => unpack(model.weights[name]);

  /** @type {(name: string, x: number[]) => number[]} */
  const linear = (name, x) =>
    add(
      table(`${name}.weight`).map((row) => dot(row, x)),
      table(`${name}.bias`)[0],
    );

  /** @type {(name: string, x: number[]) => number[]} */
  function norm(name, x) {
    const parts = ["running_mean", "running_var", "weight", "bias"];
    const [mean, variance, weight, bias] = parts.map((part) => table(`${name}.${part}`)[0]);
    return x.map(
      (value, i) => ((value - mean[i]) / Math.sqrt(variance[i] + EPSILON)) * weight[i] + bias[i],
    );
  }

  const atoms = range(molecule.symbols.length);
  const src = [...molecule.edges.flatMap((bond) => bond.slice(0, 2)), ...atoms];
  const dst = [...molecule.edges.flatMap(([u, v]) => [v, u]), ...atoms];
  const orders = [
    ...molecule.edges.flatMap(([, , order]) => [order, order]),
    ...atoms.map(() => 0),
  ];
  const e = orders.map((order) => table("body.bond.weight")[order]); // [edges, width]

  const elements = Object.keys(model.valences);
  const embedding = table("embedding.weight");
  const walks = randomWalks(molecule, model.steps);
  const rings = ringReturns(molecule, LONGEST_RING);
  let h = hydrogens(model, molecule).map((count, i) => {
    const own = add(
      embedding[elements.indexOf(molecule.symbols[i])],
      embedding[elements.length + count],
    );
    return add(own, linear("body.position", [...walks[i], ...rings[i]]));
  }); // [atoms, width]

  const dim = h[0].length / model.heads;
  const perEdge = () =>
    range(model.layers).map(() => range(model.heads).map(() => src.map(() => 0)));
  const [scores, weights] = [perEdge(), perEdge()];
  for (const layer of range(model.layers)) {
    const name = `body.layers.${layer}`;
    const [q, k, v] = ["q", "k", "v"].map((part) =>
      h.map((x) => linear(`${name}.attention.${part}`, x)),
    );
    h = h.map((x, i) => {
      const into = range(dst.length).filter((edge) => dst[edge] === i);
      const keys = into.map((edge) => add(k[src[edge]], e[edge]));
      const values = into.map((edge) => add(v[src[edge]], e[edge]));
      const mixed = range(model.heads).flatMap((head) => {
        const part = (/** @type {number[]} */ all) => all.slice(head * dim, (head + 1) * dim);
        const s = keys.map((key) => dot(part(q[i]), part(key)) / Math.sqrt(dim));
        const w = softmax(s);
        into.forEach((edge, place) => {
          scores[layer][head][edge] = s[place];
          weights[layer][head][edge] = w[place];
        });
        return range(dim).map((d) =>
          dot(
            w,
            values.map((value) => value[head * dim + d]),
          ),
        );
      });
      const attended = norm(`${name}.norm1`, add(x, linear(`${name}.attention.out`, mixed)));
      const update = linear(`${name}.ffn.3`, relu(linear(`${name}.ffn.0`, attended)));
      return norm(`${name}.norm2`, add(attended, update));
    });
  }
  const pooled = h[0].map((_, column) => sum(h.map((x) => x[column])));
  const hidden = linear("head.1", pooled);
  const [raw] = linear("head.3", relu(hidden));
  const prediction = raw * model.std + model.mean;

  // With the units that the ReLU lets through, the answer is linear in the atoms' vectors.
  const [last] = table("head.3.weight");
  const open = last.map((weight, unit) => (hidden[unit] > 0 ? weight * model.std : 0));
  const own = h.map((x) =>
    dot(
      open,
      table("head.1.weight").map((row) => dot(row, x)),
    ),
  );
  const shares = own.map((share) => share + (prediction - sum(own)) / own.length);
  return { prediction, shares, src, dst, scores, weights };
}
