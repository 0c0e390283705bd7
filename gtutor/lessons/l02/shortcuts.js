// Add edges or a hub, and see what each atom can reach.

import { button, caption, goal, legend, row, slider, stat } from "../../widgets/js/controls.js";
import { orderOf, toggled, withEdge } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances, nameOf } from "../../widgets/js/graphs.js";
import { counted, fixed, range } from "../../widgets/js/numbers.js";
import { BAD, css, QUERY, shade } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, layers: number, budget: number }} Data */

export default explorable(
  (/** @type {Data} */ { drawing, layers }) => ({
    drawing,
    layers,
    source: 0,
    chosen: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const { drawing, layers, source, chosen } = state;
    const apart = distances(drawing)[source];
    const needed = Math.max(...distances(drawing).flat());
    const isBond = (/** @type {number} */ u, /** @type {number} */ v) =>
      orderOf(data.drawing, u, v) > 0;
    const added = drawing.edges.filter(([u, v]) => !isBond(u, v));

    /** @param {number} node */
    function onpick(node) {
      if (chosen === null) set({ chosen: node, source: node });
      else if (chosen === node || isBond(chosen, node)) set({ chosen: null });
      else set({ drawing: toggled(drawing, chosen, node), chosen: null });
    }

    function addHub() {
      const hub = chosen ?? source;
      const others = range(apart.length).filter((node) => node !== hub && !isBond(hub, node));
      set({
        drawing: others.reduce((grown, node) => withEdge(grown, hub, node, 1), drawing),
        chosen: null,
      });
    }

    const task = `Let every atom reach every other in ${counted(data.layers, "layer")}, with at most ${counted(data.budget, "shortcut")}.`;
    return [
      goal(task, needed <= data.layers && added.length <= data.budget),
      row(
        slider("layers", range(9), layers, (layers) => set({ layers })),
        stat("atoms in reach", apart.filter((steps) => steps <= layers).length),
        stat("shortcuts", added.length),
        stat("layers to connect all pairs", needed, fixed(needed, 0)),
        button(`Make ${nameOf(drawing, chosen ?? source)} a hub`, addHub),
      ),
      graphView(data.drawing, {
        label: "The layers that a signal needs to reach each atom",
        width,
        value: (i) => apart[i],
        text: (i) => fixed(apart[i], 0),
        amount: (i) => (apart[i] <= layers ? 0.75 - (0.5 * apart[i]) / Math.max(1, layers) : 0),
        ring: (i) => i === chosen && QUERY,
        arrows: added.map(([from, to]) => ({ from, to, colour: BAD, bothWays: true })),
        onhover: (node) => node !== null && set({ source: node }),
        onpick,
      }),
      legend([
        [css(shade(0.5)), `in reach of ${nameOf(drawing, source)}; the numbers count edges`],
        [BAD, "shortcut"],
      ]),
      caption(
        chosen === null
          ? "Point at an atom to see its reach. Click two atoms to add a shortcut, or to take it away."
          : `Now click the other end of a shortcut from ${nameOf(drawing, chosen)}.`,
      ),
    ];
  },
);
