// The worst errors, each beside its nearest training molecule.

import { choice, formula, legend, panel, panels, split } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { skeleton } from "../../widgets/js/skeleton.js";
import { css, shade } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ caption: string, drawing: Drawing | null, own: number[] }} Molecule */
/** @typedef {{ misses: { title: string, molecules: Molecule[] }[] }} Data */

const DIFFERENT = -0.45; // its shade

export default explorable(
  (/** @type {Data} */ _) => ({ rank: 0 }),
  ({ data, state, set, width }) => {
    const { title, molecules } = data.misses[state.rank];
    const [side] = split(
      width,
      molecules.map(() => 1 / molecules.length),
      320,
    );
    const pictures = molecules.map(({ caption, drawing, own }) => {
      const amount = (/** @type {number} */ i) => (own.includes(i) ? DIFFERENT : 0);
      const view = drawing
        ? skeleton(drawing, { label: caption, width: side, amount })
        : "It is too large to draw.";
      return panel(caption, side, view);
    });
    return [
      choice(
        "rank of the error",
        data.misses.map((_, rank) => rank + 1),
        state.rank,
        (rank) => set({ rank }),
      ),
      formula(title),
      panels(pictures),
      legend([
        [
          css(shade(DIFFERENT)),
          "no atom of the other molecule has this one's bonds and neighbours",
        ],
      ]),
    ];
  },
);
