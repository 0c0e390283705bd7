// Add edges of several kinds to a chain, and see how soon one node hears all the others.

import { button, caption, choice, goal, row, slider, stat } from "../../widgets/js/controls.js";
import { orderOf } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances } from "../../widgets/js/graphs.js";
import { range } from "../../widgets/js/numbers.js";
import { BAD, GREY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, rings: number[][][] }} Data */

const KINDS = ["none", "to the next but one", "a random ring", "two random rings"];
const [NONE, NEAR, ONE_RING] = range(3);
const ENOUGH = 5; // layers

/** @type {(data: Data, kind: number, draw: number) => number[][]} */
function extraEdges({ drawing, rings }, kind, draw) {
  if (kind === NONE) return [];
  if (kind === NEAR) return range(drawing.xy.length - 2).map((i) => [i, i + 2, 1]);
  return kind === ONE_RING ? rings[draw] : [...rings[draw], ...rings[(draw + 1) % rings.length]];
}

export default explorable(
  (/** @type {Data} */ _) => ({ kind: NONE, draw: 0, layers: 2, node: 0 }),
  ({ data, state, set, width }) => {
    const { kind, draw, layers, node } = state;
    const extra = extraEdges(data, kind, draw);
    const apart = distances({ ...data.drawing, edges: [...data.drawing.edges, ...extra] });
    const isHeard = (/** @type {number} */ i) => apart[node][i] <= layers;
    const needed = Math.max(...apart.flat());
    const shortcuts = extra
      .filter(([u, v]) => !orderOf(data.drawing, u, v))
      .map(([from, to]) => {
        const used = Math.min(apart[node][from], apart[node][to]) < layers;
        const look = used ? { colour: BAD, width: 2 } : { colour: GREY, width: 0.6 };
        return { from, to, bend: kind === NEAR ? 0.6 : 0, bothWays: true, ...look };
      });
    const again = () => set({ draw: (draw + 1) % data.rings.length });
    const task = `With at most ${apart.length} extra edges, let every node reach every other within ${ENOUGH} layers.`;
    return [
      goal(task, extra.length <= apart.length && needed <= ENOUGH),
      choice("extra edges", KINDS, kind, (kind) => set({ kind })),
      row(
        slider("layers", range(9), layers, (layers) => set({ layers })),
        kind >= ONE_RING && button("Draw again", again),
      ),
      row(
        stat("nodes reached", range(apart.length).filter(isHeard).length),
        stat("layers until all reach all", needed),
        stat("edges added", extra.length),
      ),
      graphView(data.drawing, {
        label: "How many layers each node's message needs to reach the chosen node",
        width,
        height: 440,
        value: (i) => apart[node][i],
        name: () => "",
        text: (i) => String(apart[node][i]),
        amount: (i) => (isHeard(i) ? 0.7 : 0),
        ring: (i) => i === node && QUERY,
        arrows: shortcuts,
        onpick: (node) => set({ node }),
      }),
      caption("Click a node. The numbers say after how many layers it reaches each other node."),
    ];
  },
);
