// What one node hears from each possible sample of its neighbours, and on average.

import { chart, DASHED } from "../../widgets/js/chart.js";
import { caption, goal, legend, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { dot, fixed, mean, range, softmax } from "../../widgets/js/numbers.js";
import { BAD, INK, KEY } from "../../widgets/js/theme.js";

const FACTORS = [0, 0.25, 0.5, 1, 2];

export default explorable(
  (/** @type {{ scores: number[], values: number[] }} */ _) => ({ fanOut: 2, factor: 3 }),
  ({ data: { scores, values }, state, set, width }) => {
    const everyone = range(scores.length);
    const subsets = range(2 ** scores.length).map((bits) =>
      everyone.filter((j) => (bits >> j) & 1),
    );
    const heard = (/** @type {number[]} */ kept) =>
      dot(
        softmax(kept.map((j) => FACTORS[state.factor] * scores[j])),
        kept.map((j) => values[j]),
      );
    const fanOuts = everyone.map((j) => j + 1);
    const results = fanOuts.map((size) => subsets.filter((s) => s.length === size).map(heard));
    const truth = heard(everyone);
    const average = mean(results[state.fanOut - 1]);
    const plot = chart(
      Math.min(width, 720),
      300,
      { label: "fan-out", low: 0.5, high: scores.length + 0.5, ticks: fanOuts },
      {
        label: "the node's result",
        low: Math.min(...values) - 0.3,
        high: Math.max(...values) + 0.3,
      },
    );
    const means = fanOuts.map((size, i) => [size, mean(results[i])]);
    const choose = (/** @type {number} */ place) => set({ fanOut: place + 1 });
    return [
      goal(
        "Make the bias 0, with a fan-out of 2.",
        state.fanOut === 2 && Math.abs(average - truth) < 1e-6,
      ),
      row(
        slider("fan-out", fanOuts, state.fanOut - 1, choose),
        slider("factor on the scores", FACTORS, state.factor, (factor) => set({ factor })),
      ),
      row(
        stat("with all neighbours", truth, fixed(truth)),
        stat("mean over all samples", average, fixed(average), BAD),
        stat("bias", average - truth, fixed(average - truth)),
      ),
      plot.draw(
        "The result of each sample, at each fan-out",
        results.map((each, i) => each.map((y) => plot.point(i + 1, y, KEY, 3, { opacity: 0.3 }))),
        plot.line(
          [0.5, scores.length + 0.5].map((x) => [x, truth]),
          INK,
          DASHED,
        ),
        plot.line(means, BAD),
        plot.point(state.fanOut, average, BAD, 7),
        plot.picker("fan-outs", means, state.fanOut - 1, choose, { onClickOnly: true }),
      ),
      legend([
        [KEY, "one sample"],
        [BAD, "their mean"],
        [INK, "with all neighbours"],
      ]),
      caption(`The scores are ${scores.join(", ")}, and the values are ${values.join(", ")}.`),
    ];
  },
);
