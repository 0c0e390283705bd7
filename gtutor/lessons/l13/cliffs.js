// Near twins with opposite labels, and what each model makes of the new one.

import {
  choice,
  formula,
  goal,
  legend,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { percent } from "../../widgets/js/numbers.js";
import { skeleton } from "../../widgets/js/skeleton.js";
import { css, shade } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ caption: string, drawing: Drawing, own: number[] }} Molecule */
/** @typedef {{ molecules: Molecule[], active: number[], chances: Record<string, number[]> }} Pair */

const DIFFERENT = -0.45; // its shade

export default explorable(
  (/** @type {{ pairs: Pair[] }} */ _) => ({ pair: 0 }),
  ({ data, state, set, width }) => {
    const { molecules, active, chances } = data.pairs[state.pair];
    const [side] = split(width, [0.5, 0.5], 320);
    const pictures = molecules.map(({ caption, drawing, own }, i) =>
      panel(
        `${caption}: ${active[i] ? "active" : "inactive"}`,
        side,
        row(
          Object.entries(chances).map(([name, each]) =>
            stat(`${name}, ${caption}`, each[i], percent(each[i])),
          ),
        ),
        skeleton(drawing, {
          label: caption,
          width: side,
          height: 260,
          amount: (atom) => (own.includes(atom) ? DIFFERENT : 0),
        }),
      ),
    );
    const right = Object.keys(chances).filter((name) => chances[name][1] > 0.5 === active[1] > 0);
    return [
      goal("Find a new molecule that one of the models gets right.", right.length > 0),
      choice(
        "pair",
        data.pairs.map((_, pair) => pair + 1),
        state.pair,
        (pair) => set({ pair }),
      ),
      panels(pictures),
      formula(
        `The numbers are probabilities of “active”. Right about the new molecule: ${right.join(" and ") || "neither"}.`,
      ),
      legend([[css(shade(DIFFERENT)), "where the two differ"]]),
    ];
  },
);
