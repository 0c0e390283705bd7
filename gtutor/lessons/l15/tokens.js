// One feature, averaged over more and more hops, and the tokens that a node gets from that.

import { caption, choice, colourBar, formula, goal, row, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { clamp, fixed, range } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, hops: number[][], sides: number[] }} Data */

export default explorable(
  (/** @type {Data} */ _) => ({ node: 0, hop: 0 }),
  ({ data: { drawing, hops, sides }, state, set, width }) => {
    const { node, hop } = state;
    const isRight = (/** @type {number} */ i, k = hop) => hops[i][k] * sides[i] > 0;
    const right = range(hops.length).filter((i) => isRight(i)).length;
    return [
      goal(
        "Find a node whose own feature has the wrong sign, and a hop that corrects it.",
        !isRight(node, 0) && isRight(node),
      ),
      choice("hop", range(hops[0].length), hop, (hop) => set({ hop })),
      row(stat("nodes with their group's sign", right, `${right} of ${hops.length}`)),
      graphView(drawing, {
        label: "The feature after so many hops",
        width,
        value: (i) => hops[i][hop],
        text: (i) => fixed(hops[i][hop], 1),
        amount: (i) => clamp(hops[i][hop] / 2, -1, 1),
        ring: (i) => i === node && QUERY,
        onpick: (node) => set({ node }),
      }),
      colourBar("−2", "2", -1, 1),
      formula(
        `Node ${node} is in the ${sides[node] > 0 ? "positive" : "negative"} group. Its tokens are ${hops[node].map((x) => fixed(x, 1)).join(", ")}.`,
      ),
      caption("Click a node to see its tokens."),
    ];
  },
);
