// A trained SAT's outputs against those of LSAT with the same weights.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  button,
  caption,
  formula,
  legend,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { fixed, largest, mean, percent } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, QUERY } from "../../widgets/js/theme.js";

/** @typedef {{ name: string, sat: number[], lsat: number[] }} Design */
/** @typedef {{ counts: number[], outputs: Design[][][] }} Data By count of features, and draw. */

export default explorable(
  (/** @type {Data} */ _) => ({ count: 2, draw: 0, graph: 0 }),
  ({ data, state, set, width }) => {
    const draws = data.outputs[state.count];
    const designs = draws[state.draw];
    const { graph } = state;
    const side = Math.min(
      split(
        width,
        designs.map(() => 1 / designs.length),
      )[0],
      380,
    );
    const pictures = designs.map(({ name, sat, lsat }, n) => {
      const reach =
        1.1 * largest(data.outputs.flat().flatMap((each) => [each[n].sat, each[n].lsat])) || 1;
      const axis = { low: -reach, high: reach };
      const c = chart(
        side,
        "square",
        { label: "SAT's logit", ...axis },
        { label: "LSAT's logit", ...axis },
      );
      const changed = sat.map((logit, i) => Number(logit > 0 !== lsat[i] > 0));
      const points = sat.map((logit, i) => [logit, lsat[i]]);
      const view = c.draw(
        name,
        c.line(
          [
            [-reach, -reach],
            [reach, reach],
          ],
          GREY,
          DASHED,
        ),
        points.map(([x, y], i) => c.point(x, y, changed[i] ? BAD : KEY, 3.5, { opacity: 0.7 })),
        c.point(sat[graph], lsat[graph], "none", 8, { stroke: QUERY, "stroke-width": 3 }),
        c.picker(`molecules, ${name}`, points, graph, (graph) => set({ graph })),
      );
      return panel(
        name,
        side,
        view,
        row(stat(`${name}: answers that change`, mean(changed), percent(mean(changed)))),
      );
    });
    const moves = designs.map(
      ({ name, sat, lsat }) => `${name}, from ${fixed(sat[graph])} to ${fixed(lsat[graph])}`,
    );
    return [
      row(
        slider("features r", data.counts, state.count, (count) => set({ count })),
        button(`Next draw of W (${state.draw + 1} of ${draws.length})`, () =>
          set({ draw: (state.draw + 1) % draws.length }),
        ),
        legend([
          [KEY, "same answer"],
          [BAD, "the answer changes"],
        ]),
      ),
      panels(pictures),
      formula(`The logit of molecule ${graph}: ${moves.join("; ")}.`),
      caption("Point at a dot to find the same molecule in each picture."),
    ];
  },
);
