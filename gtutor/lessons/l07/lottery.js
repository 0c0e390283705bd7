// Models that are all equally good, tested again and again.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  button,
  caption,
  legend,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { fixed, mean, range } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, VALUE } from "../../widgets/js/theme.js";

/** @typedef {{ truth: number, sizes: number[], scores: number[][][] }} Data By size, draw, model. */

export default explorable(
  (/** @type {Data} */ _) => ({ size: 0, draw: 0, pick: 0 }),
  ({ data, state, set, width, player }) => {
    const draws = data.scores[state.size];
    const scores = draws[state.draw];
    const best = Math.max(...scores);
    const winners = draws.slice(0, state.draw + 1).map((each) => Math.max(...each));
    const mine = draws.slice(0, state.draw + 1).map((each) => each[state.pick]);
    function advance() {
      set({ draw: (state.draw + 1) % draws.length });
      return state.draw < draws.length - 1;
    }

    const [half] = split(width, [0.5, 0.5], 290);
    const accuracy = {
      label: "measured accuracy",
      low: Math.min(0.5, ...data.scores.flat(2)),
      high: 1,
    };
    const models = range(scores.length).map((model) => model + 1);
    const now = chart(
      half,
      250,
      { label: "model", low: 0.5, high: scores.length + 0.5, ticks: models },
      accuracy,
    );
    const points = scores.map((score, model) => [model + 1, score]);
    const test = now.draw(
      "Each model's score on this test set",
      now.line(
        [
          [0, data.truth],
          [scores.length + 1, data.truth],
        ],
        GREY,
        DASHED,
      ),
      points.map(([x, y]) => [
        now.line(
          [
            [x, data.truth],
            [x, y],
          ],
          GREY,
          { "stroke-width": 1 },
        ),
        now.point(x, y, y === best ? BAD : KEY, 5),
      ]),
      now.point(state.pick + 1, scores[state.pick], "none", 9, {
        stroke: VALUE,
        "stroke-width": 3,
      }),
      now.picker("models", points, state.pick, (pick) => set({ pick }), { onClickOnly: true }),
    );
    const all = chart(half, 250, { label: "test set", low: 0, high: draws.length }, accuracy);
    const history = all.draw(
      "The winner's score on each test set so far",
      all.line(
        [
          [0, data.truth],
          [draws.length, data.truth],
        ],
        GREY,
        DASHED,
      ),
      mine.map((score, draw) => all.point(draw + 1, score, VALUE, 3)),
      winners.map((score, draw) => all.point(draw + 1, score, BAD, 3)),
    );
    return [
      row(
        slider("test examples", data.sizes, state.size, (size) => set({ size })),
        button("New test set", advance),
        player(advance, 250),
      ),
      row(
        stat("every model's true accuracy", data.truth, fixed(data.truth)),
        stat("this winner's score", best, fixed(best), BAD),
        stat("the winners' mean", mean(winners), fixed(mean(winners), 3), BAD),
        stat("your model's mean", mean(mine), fixed(mean(mine), 3), VALUE),
      ),
      panels(
        panel(`Test set ${state.draw + 1}: click a model to follow it`, half, test),
        panel("All the test sets so far", half, history),
      ),
      legend([
        [BAD, "the winner"],
        [VALUE, "your model"],
        [GREY, "the truth"],
      ]),
      caption("Click this test set's winner, then press Play."),
    ];
  },
);
