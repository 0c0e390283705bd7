// Learning curves, and the labels that training from scratch needs to catch up.

import { chart, DASHED } from "../../widgets/js/chart.js";
import { formula, goal, legend, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { fixed } from "../../widgets/js/numbers.js";
import { INK, SERIES } from "../../widgets/js/theme.js";

/**
 * @typedef {object} Data
 * @property {number[]} counts
 * @property {Record<string, number[]>} errors
 * @property {(number | null)[]} needed null if it is more than was tried
 * @property {string} ours
 * @property {string} scratch
 */

export default explorable(
  (/** @type {Data} */ _) => ({ place: 0 }),
  ({ data, state, set, width }) => {
    const { counts, errors, needed, ours, scratch } = data;
    const { place } = state;
    const names = Object.keys(errors);
    const [count, most] = [counts[place], counts[counts.length - 1]];
    const error = errors[ours][place];
    const all = Object.values(errors).flat();
    const plot = chart(
      Math.min(width, 720),
      300,
      { label: "labels", low: counts[0] / 1.1, high: 1.1 * most, log: true, ticks: counts },
      { label: "test RMSE", low: Math.min(...all) - 0.03, high: Math.max(...all) + 0.03 },
    );
    const points = (/** @type {string} */ name) => counts.map((n, i) => [n, errors[name][i]]);
    const curves = names.map((name, i) => [
      plot.line(points(name), SERIES[i]),
      plot.point(count, errors[name][place], SERIES[i], 6),
    ]);
    const enough = needed[place];
    const factors = counts.map((n, i) => (needed[i] ?? 0) / n);
    const across = [count, enough ?? 1.1 * most].map((n) => [n, error]);
    const worth = enough
      ? `about ${enough} labels, or ${fixed(enough / count, 1)} times as many`
      : `more than ${most} labels`;
    return [
      goal(
        "Find the number of labels that pre-training multiplies by the most.",
        factors[place] === Math.max(...factors),
      ),
      slider("labels", counts, place, (place) => set({ place })),
      row(
        names.map((name, i) =>
          stat(name, errors[name][place], fixed(errors[name][place], 3), SERIES[i]),
        ),
      ),
      plot.draw(
        "The test error at each number of labels",
        plot.line(across, INK, DASHED),
        curves,
        plot.picker("numbers of labels", points(ours), place, (place) => set({ place }), {
          onClickOnly: true,
        }),
      ),
      legend(names.map((name, i) => [SERIES[i], name])),
      formula(`For an error of ${fixed(error, 3)}, “${scratch}” needs ${worth}.`),
    ];
  },
);
