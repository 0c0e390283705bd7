// The error of linear attention: three heat maps, and their place on the two error curves.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  button,
  caption,
  choice,
  colourBar,
  formula,
  goal,
  legend,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { brief, largest, mean, unpack } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, QUERY, VALUE } from "../../widgets/js/theme.js";

/** @import { Levels } from "../../widgets/js/numbers.js" */
/** @typedef {{ weights: Levels, error: number }} Estimate */
/**
 * @typedef {object} Size What the lesson's `compare` gave at one size of q and k.
 * @property {number} size
 * @property {Levels} exact
 * @property {number} averaging
 * @property {Estimate[][][]} estimates By orthogonality, count of features, and draw.
 */
/** @typedef {{ counts: number[], sizes: Size[] }} Data */

const ERROR = { label: "error of the output", low: 0.002, high: 4, log: true };

export default explorable(
  (/** @type {Data} */ _) => ({ count: 3, size: 2, orthogonal: 0, draw: 0, cell: [0, 0] }),
  ({ data, state, set, width }) => {
    const { count, size, orthogonal, draw, cell } = state;
    const here = data.sizes[size];
    const draws = here.estimates[orthogonal][count];
    const { error } = draws[draw];
    const exact = unpack(here.exact);
    const estimate = unpack(draws[draw].weights);
    const difference = estimate.map((line, i) => line.map((weight, j) => weight - exact[i][j]));
    // A few sharp peaks would leave all else pale, so the scale ends at ten times the average.
    const top = Math.min(largest(exact), 10 / exact[0].length);
    const [left, right] = split(width, [0.62, 0.38]);

    /** @type {(title: string, matrix: number[][]) => import("../../widgets/js/dom.js").Tag} */
    function heatMap(title, matrix) {
      const view = matrixView(matrix, {
        label: title,
        width: left,
        height: left > 400 ? 112 : 80,
        amount: (value) => value / top,
        cursor: cell,
        onhover: (i, j) => set({ cell: [i, j] }),
      });
      return panel(title, left, view);
    }

    /**
     * @param {string} label
     * @param {number[]} ticks
     * @param {Estimate[][]} columns The draws at each tick.
     * @param {number[]} averaging
     * @param {number} chosen
     * @param {(place: number) => void} choose
     */
    function curve(label, ticks, columns, averaging, chosen, choose) {
      const format = (/** @type {number} */ tick) =>
        tick >= 1024 ? `${tick / 1024}k` : String(tick);
      const marked = ticks.filter((tick) => tick !== 0.75 && tick !== 1.5);
      const c = chart(
        right,
        205,
        { label, low: ticks[0], high: ticks[ticks.length - 1], log: true, ticks: marked, format },
        ERROR,
      );
      const middle = columns.map((column, i) => [
        ticks[i],
        Math.exp(mean(column.map((each) => Math.log(each.error)))),
      ]);
      return c.draw(
        `The error against ${label}`,
        c.line(
          ticks.map((tick, i) => [tick, averaging[i]]),
          GREY,
          DASHED,
        ),
        c.line(middle, KEY),
        columns.map((column, i) =>
          column.map((each) => c.point(ticks[i], each.error, KEY, 2.5, { opacity: 0.55 })),
        ),
        c.point(ticks[chosen], error, QUERY, 7),
        c.picker(`points by ${label}`, middle, chosen, choose, { onClickOnly: true }),
      );
    }

    const sizes = data.sizes.map((each) => each.size);
    const wins = (/** @type {Estimate[]} */ column) =>
      column.every((each) => each.error < here.averaging);
    const fewest = here.estimates[orthogonal].findIndex(wins);
    const [i, j] = cell;
    const better = error < here.averaging;
    return [
      goal(
        "At size 0.5, find the fewest features that beat plain averaging in every draw.",
        here.size === 0.5 && count === fewest,
      ),
      row(
        slider("features r", data.counts, count, (count) => set({ count })),
        slider("size of q and k", sizes, size, (size) => set({ size })),
        choice("rows of W", ["independent", "orthogonal"], orthogonal, (orthogonal) =>
          set({ orthogonal }),
        ),
        button(`Next draw of W (${draw + 1} of ${draws.length})`, () =>
          set({ draw: (draw + 1) % draws.length }),
        ),
      ),
      row(
        stat("error of the output", error, brief(error), better ? VALUE : BAD),
        stat("of plain averaging", here.averaging, brief(here.averaging)),
        stat(
          "than no attention at all",
          Number(better),
          better ? "better" : "worse",
          better ? VALUE : BAD,
        ),
      ),
      panels(
        panel(
          "",
          left,
          heatMap(
            `Exact weights: ${exact.length} queries down, ${exact[0].length} keys across`,
            exact,
          ),
          heatMap("Estimated weights", estimate),
          heatMap("Estimate − exact", difference),
          colourBar(`−${brief(top)} or less`, `${brief(top)} or more`, -1, 1),
        ),
        panel(
          "Where you are: click a point to go there",
          right,
          curve(
            "features r",
            data.counts,
            here.estimates[orthogonal],
            data.counts.map(() => here.averaging),
            count,
            (count) => set({ count }),
          ),
          curve(
            "size of q and k",
            sizes,
            data.sizes.map((each) => each.estimates[orthogonal][count]),
            data.sizes.map((each) => each.averaging),
            size,
            (size) => set({ size }),
          ),
          legend([
            [QUERY, "you"],
            [KEY, "draws of W"],
            [GREY, "plain averaging"],
          ]),
        ),
      ),
      formula(
        `Query ${i} on key ${j}: exact ≈ ${brief(exact[i][j])}, estimate ≈ ${brief(estimate[i][j])}, `,
        Math.min(exact[i][j], estimate[i][j]) > 1.1e-6
          ? `about ${brief(estimate[i][j] / exact[i][j])} times the truth.`
          : "of which one is too small to give a ratio.",
      ),
      caption("Point at a cell to compare. A weight below 1e−6 is shown as 1e−6."),
    ];
  },
);
