// How far a nudge of one atom travels through the lesson's own layers.

import { caption, colourBar, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { nameOf } from "../../widgets/js/graphs.js";
import { brief, clamp, range } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, influence: number[][][] }} Data `influence[source][layers][atom]` */

export default explorable(
  (/** @type {Data} */ data) => ({
    pinned: 0,
    hovered: /** @type {number | null} */ (null),
    layers: Math.min(3, data.influence[0].length - 1),
  }),
  ({ data, state, set, width, player }) => {
    const source = state.hovered ?? state.pinned;
    const depths = data.influence[source].length;
    const moved = data.influence[source][state.layers];
    const reached = moved.filter((size) => size > 0);
    const faintest = reached.length ? Math.min(...reached) : 0;
    function advance() {
      set({ layers: (state.layers + 1) % depths });
      return state.layers < depths - 1;
    }
    return [
      row(
        slider("layers", range(depths), state.layers, (layers) => set({ layers })),
        player(advance, 800),
        stat("is changed", source, nameOf(data.drawing, source)),
        stat("atoms reached", reached.length, `${reached.length} of ${moved.length}`),
        stat("faintest signal", faintest, brief(faintest)),
      ),
      graphView(data.drawing, {
        label: "How far each atom's output moves",
        width,
        value: (i) => moved[i],
        text: (i) => brief(moved[i]),
        amount: (i) => (moved[i] ? clamp(1 + Math.log10(moved[i]) / 10, 0.12, 1) : 0),
        ring: (i) => i === source && QUERY,
        onhover: (hovered) => set({ hovered }),
        onpick: (pinned) => set({ pinned }),
      }),
      colourBar("no signal", "1"),
      caption(
        "Point at an atom to change its input, and click to keep it chosen. A signal is the change in an output over the change in that input. 1e−4 stands for 0.0001.",
      ),
    ];
  },
);
