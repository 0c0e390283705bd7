// Put a 1 on an atom, and watch it spread.

import { caption, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { neighbours } from "../../widgets/js/graphs.js";
import { brief, range } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, spread: number[][][] }} Data `spread[start][round][atom]` */

export default explorable(
  (/** @type {Data} */ _) => ({ start: 0, round: 2 }),
  ({ data, state, set, width, player }) => {
    const rounds = data.spread[state.start];
    const now = rounds[state.round];
    const senders = range(now.length).filter((j) => state.round && rounds[state.round - 1][j]);
    function advance() {
      set({ round: (state.round + 1) % rounds.length });
      return state.round < rounds.length - 1;
    }
    return [
      row(
        slider("rounds", range(rounds.length), state.round, (round) => set({ round })),
        player(advance, 900),
        stat("atoms reached", now.filter(Boolean).length),
      ),
      graphView(data.drawing, {
        label: "Each atom's number after these rounds",
        width,
        value: (i) => now[i],
        text: (i) => (Number.isInteger(now[i]) ? String(now[i]) : brief(now[i])),
        amount: (i) => Math.sqrt(now[i] / Math.max(...now)),
        ring: (i) => i === state.start && QUERY,
        arrows: senders.flatMap((from) =>
          neighbours(data.drawing)[from].map((to) => ({ from, to })),
        ),
        onpick: (start) => set({ start }),
      }),
      caption(
        "Click an atom to put the 1 there. The arrows carried something in the latest round.",
      ),
    ];
  },
);
