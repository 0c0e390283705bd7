// Click a root, for its subtree beside its subgraph.

import { caption, panel, panels, row, slider, split, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances, nameOf, neighbours } from "../../widgets/js/graphs.js";
import { mean } from "../../widgets/js/numbers.js";
import { INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing }} Data */

/**
 * All the walks of k steps from the root, as a tree, and the node that each copy stands for.
 * @param {Drawing} drawing
 * @param {number} root
 * @param {number} k
 */
function unroll(drawing, root, k) {
  /** @type {Drawing} */
  const tree = { xy: [], symbols: [], edges: [], radius: 0.44 };
  /** @type {number[]} */
  const originals = [];
  let leaves = 0;

  /** @type {(node: number, depth: number) => number} Returns the number of the new copy. */
  function grow(node, depth) {
    const copy = originals.push(node) - 1;
    tree.symbols.push(drawing.symbols[node]);
    const children =
      depth < k ? neighbours(drawing)[node].map((next) => grow(next, depth + 1)) : [];
    const x = children.length ? mean(children.map((child) => tree.xy[child][0])) : leaves++;
    tree.xy[copy] = [x, -1.7 * depth];
    tree.edges.push(...children.map((child) => [copy, child, 1]));
    return copy;
  }

  grow(root, 0);
  return { tree, originals };
}

export default explorable(
  (/** @type {Data} */ { drawing }) => ({
    root: Math.min(2, drawing.xy.length - 1),
    k: 1,
    hovered: /** @type {number | null} */ (null),
  }),
  ({ data: { drawing }, state, set, width }) => {
    const { root, k, hovered } = state;
    const inside = distances(drawing)[root].map((steps) => steps <= k);
    const { tree, originals } = unroll(drawing, root, k);
    const [left, right] = split(width, [0.45, 0.55], 280);
    const subgraph = graphView(drawing, {
      label: "subgraph",
      width: left,
      value: (i) => Number(inside[i]),
      amount: (i) => (inside[i] ? 0.3 : 0),
      ring: (i) => (i === root ? QUERY : i === hovered && INK),
      edgeColour: (u, v) => inside[u] && inside[v] && KEY,
      onhover: (hovered) => set({ hovered }),
      onpick: (root) => set({ root }),
    });
    const subtree = graphView(tree, {
      label: "subtree",
      width: right,
      height: Math.min(330, 95 * k + 75),
      name: (copy) => nameOf(drawing, originals[copy]),
      amount: (copy) => (originals[copy] === hovered ? 0.9 : 0.3),
      ring: (copy) => copy === 0 && QUERY,
      onhover: (copy) => set({ hovered: copy === null ? null : originals[copy] }),
    });
    return [
      row(
        slider("k", [1, 2, 3], k - 1, (place) => set({ k: place + 1 })),
        stat("nodes in the subgraph", inside.filter(Boolean).length),
        stat(
          "edges in the subgraph",
          drawing.edges.filter(([u, v]) => inside[u] && inside[v]).length,
        ),
        stat("nodes in the subtree", originals.length),
      ),
      panels(
        panel(`The ${k}-subgraph: click a root`, left, subgraph),
        panel(`The ${k}-subtree: all walks from the root, unrolled`, right, subtree),
      ),
      caption("Point at a node in either picture to see all its copies in the tree."),
    ];
  },
);
