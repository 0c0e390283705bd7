// The nodes that one node's result needs, with all neighbours or with a sample of them.

import { button, caption, formula, goal, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances, neighbours } from "../../widgets/js/graphs.js";
import { range, sum } from "../../widgets/js/numbers.js";
import { KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */

const FAN_OUTS = [1, 2, 3, 4, Infinity];
const LAYERS = [1, 2, 3, 4];

/** @type {(draw: number, u: number, v: number) => number} As good as random, and repeatable. */
const luck = (draw, u, v) => (1e4 * Math.sin(1 + 91 * draw + 13 * u + 7.3 * v * (u + 1))) % 1;

export default explorable(
  (/** @type {{ drawing: Drawing }} */ _) => ({ node: 0, layers: 1, fanOut: 4, draw: 0 }),
  ({ data: { drawing }, state, set, width }) => {
    const [layers, fanOut] = [LAYERS[state.layers], FAN_OUTS[state.fanOut]];
    const steps = new Map([[state.node, 0]]);
    const used = new Set();
    const lists = neighbours(drawing);
    for (const [u, step] of steps) {
      if (step === layers) break;
      const shuffled = [...lists[u]];
      shuffled.sort((a, b) => luck(state.draw, u, a) - luck(state.draw, u, b));
      for (const v of shuffled.slice(0, fanOut)) {
        used.add(`${u} ${v}`).add(`${v} ${u}`);
        if (!steps.has(v)) steps.set(v, step + 1);
      }
    }
    const count = drawing.xy.length;
    const within = distances(drawing)[state.node].filter((far) => far <= layers).length;
    const powers = range(layers + 1).map((step) => fanOut ** step);
    return [
      goal(
        "Choose a node and layers that need the whole graph. Then need under half, with a fan-out above 1.",
        within === count && fanOut > 1 && 2 * steps.size < count,
      ),
      row(
        slider("layers", LAYERS, state.layers, (layers) => set({ layers })),
        slider("fan-out", [...FAN_OUTS.slice(0, -1), "all"], state.fanOut, (fanOut) =>
          set({ fanOut }),
        ),
        button("Draw again", () => set({ draw: state.draw + 1 })),
      ),
      row(
        stat("nodes needed", steps.size),
        stat("without sampling", within),
        stat("nodes in the graph", count),
      ),
      graphView(drawing, {
        label: "The nodes that the chosen one needs",
        width,
        height: 380,
        value: (node) => steps.get(node) ?? -1,
        amount: (node) => (steps.has(node) ? 0.9 - 0.15 * (steps.get(node) ?? 0) : 0),
        ring: (node) => node === state.node && QUERY,
        edgeColour: (u, v) => used.has(`${u} ${v}`) && KEY,
        onpick: (node) => set({ node }),
      }),
      caption("Click a node. The blue ones are needed for its result."),
      formula(
        fanOut === Infinity
          ? "Without sampling, only the graph's size limits their number."
          : `In a graph of any size, they are at most ${powers.join(" + ")} = ${sum(powers)}.`,
      ),
    ];
  },
);
