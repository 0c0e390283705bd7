// Two pairs of nodes, their vectors, and their common neighbours.

import {
  caption,
  formula,
  goal,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { neighbours } from "../../widgets/js/graphs.js";
import { QUERY, VALUE } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, kinds: number[] }} Data */

export default explorable(
  (/** @type {Data} */ _) => ({
    pairs: [
      [0, 2],
      [0, 3],
    ],
  }),
  ({ data, state, set, width }) => {
    const { drawing, kinds } = data;
    const lists = neighbours(drawing);
    const letter = (/** @type {number} */ node) => "ABCDEFGHIJKL"[kinds[node]];
    const [side] = split(width, [0.5, 0.5], 320);
    const facts = state.pairs.map(([u, v]) => ({
      letters: [letter(u), letter(v)].sort().join(" and "),
      common: lists[u].filter((w) => lists[v].includes(w)),
      linked: lists[u].includes(v),
    }));

    /** @type {(which: number, node: number) => void} The newer node of the pair stays. */
    function pick(which, node) {
      const newer = state.pairs[which][1];
      if (node === newer) return;
      set({ pairs: state.pairs.map((pair, i) => (i === which ? [newer, node] : pair)) });
    }

    const pictures = facts.map(({ letters, common, linked }, which) => {
      const pair = state.pairs[which];
      const name = ["first pair", "second pair"][which];
      return panel(
        `The ${name}: ${letters}${linked ? ", linked already" : ""}`,
        side,
        graphView(drawing, {
          label: name,
          width: side,
          height: 200,
          name: letter,
          value: (node) => kinds[node],
          amount: (node) => (0.6 * kinds[node]) / Math.max(1, ...kinds),
          ring: (node) => (pair.includes(node) && QUERY) || (common.includes(node) && VALUE),
          onpick: (node) => pick(which, node),
        }),
        row(stat(`common neighbours of the ${name}`, common.length, undefined, VALUE)),
      );
    });
    const [first, second] = facts;
    const same = first.letters === second.letters;
    const apart = first.common.length !== second.common.length;
    return [
      goal(
        "Find two unlinked pairs with the same letters, and different numbers of common neighbours.",
        same && apart && !first.linked && !second.linked,
      ),
      caption("Click two nodes in each picture. Nodes with the same letter have the same vector."),
      panels(pictures),
      formula(
        same
          ? "The vectors are the same, so any function of them gives both pairs the same score."
          : "The vectors differ, so a model can score these pairs differently.",
      ),
    ];
  },
);
