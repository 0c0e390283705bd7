// The online softmax, step by step, over scores that the reader drags.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  button,
  choice,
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
import { dot, fixed, range, softmax } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, VALUE } from "../../widgets/js/theme.js";

/** @typedef {{ scores: number[], values: number[], states?: number[][] }} Edges */
/** @typedef {{ orders: Record<string, Edges> }} Data The states are those of the lesson's function. */

/** @param {Edges} edges Gives (top, total, mixed) after each, once a score has been dragged. */
function online({ scores, values }) {
  let [top, total, mixed] = [-Infinity, 0, 0];
  return scores.map((score, e) => {
    const newTop = Math.max(top, score);
    const [shrink, weight] = [Math.exp(top - newTop), Math.exp(score - newTop)];
    [top, total, mixed] = [newTop, total * shrink + weight, mixed * shrink + weight * values[e]];
    return [top, total, mixed];
  });
}

export default explorable(
  (/** @type {Data} */ { orders }) => {
    const [edges] = Object.values(orders);
    return { edges, seen: Math.min(3, edges.scores.length) };
  },
  ({ data, state, set, width, player }) => {
    const { edges, seen } = state;
    const { scores, values } = edges;
    const orders = Object.values(data.orders);
    const states = edges.states ?? online(edges);
    const [top, total, mixed] = states[seen - 1];
    const exact = dot(softmax(scores), values);
    const numbers = range(scores.length).map((e) => e + 1);
    function advance() {
      set({ seen: (state.seen % scores.length) + 1 });
      return state.seen < scores.length;
    }

    const [half] = split(width, [0.5, 0.5], 280);
    const along = { low: 0.5, high: scores.length + 0.5, ticks: numbers };
    const low = Math.floor(Math.min(...orders[0].scores)) - 3;
    const bars = chart(
      half,
      260,
      { label: "edge", ...along },
      { label: "score", low, high: Math.ceil(Math.max(...orders[0].scores)) + 4 },
    );
    const drag =
      (/** @type {number} */ e) => (/** @type {number} */ _, /** @type {number} */ score) =>
        set({ edges: { values, scores: scores.map((old, other) => (other === e ? score : old)) } });
    const left = bars.draw(
      "The scores, and the top so far",
      scores.map((score, e) =>
        bars.box([e + 0.7, e + 1.3], [0, score], e < seen ? KEY : GREY, { opacity: 0.35 }),
      ),
      bars.line(
        states.slice(0, seen).flatMap(([top], e) => [
          [e + 0.5, top],
          [e + 1.5, top],
        ]),
        BAD,
      ),
      scores.map((score, e) =>
        bars.handle(e + 1, score, {
          label: `score ${e + 1}`,
          colour: e < seen ? KEY : GREY,
          step: 0.1,
          onmove: drag(e),
        }),
      ),
    );
    const outputs = chart(
      half,
      260,
      { label: "edges seen", ...along },
      { label: "output", low: Math.min(...values) - 1, high: Math.max(...values) + 1 },
    );
    const soFar = states.slice(0, seen).map(([, total, mixed], e) => [e + 1, mixed / total]);
    const right = outputs.draw(
      "The output so far",
      outputs.line(
        [
          [0, exact],
          [scores.length + 1, exact],
        ],
        GREY,
        DASHED,
      ),
      values.map((value, e) => outputs.point(e + 1, value, GREY, 3)),
      outputs.line(soFar, VALUE),
      soFar.map(([x, y]) => outputs.point(x, y, VALUE, 5)),
    );

    const [oldTop, oldTotal, oldMixed] = states[seen - 2] ?? [-Infinity, 0, 0];
    const [shrink, weight] = [oldTop, scores[seen - 1]].map((score) => Math.exp(score - top));
    return [
      goal(
        "Drag a score so that, in the step shown, the total falls by half or more.",
        total <= oldTotal / 2,
      ),
      row(
        choice("order", Object.keys(data.orders), orders.indexOf(edges), (place) =>
          set({ edges: orders[place] }),
        ),
        slider("edges seen", numbers, seen - 1, (place) => set({ seen: place + 1 })),
        button("Next step", advance),
        player(advance, 1500),
      ),
      row(
        stat("top", top, fixed(top, 1), BAD),
        stat("total", total, fixed(total)),
        stat("mixed", mixed, fixed(mixed)),
        stat("mixed / total", mixed / total, fixed(mixed / total), VALUE),
        stat("exact output", exact, fixed(exact)),
      ),
      panels(
        panel(
          "Drag the scores",
          half,
          left,
          legend([
            [KEY, "seen"],
            [GREY, "still to come"],
            [BAD, "top so far"],
          ]),
        ),
        panel(
          "One pass ends at the exact output",
          half,
          right,
          legend([
            [VALUE, "mixed / total"],
            [GREY, "the values; dashed: exact"],
          ]),
        ),
      ),
      formula(
        `shrink = exp(${fixed(oldTop, 1)} − ${fixed(top, 1)}) = ${fixed(shrink)}, weight = exp(${fixed(scores[seen - 1], 1)} − ${fixed(top, 1)}) = ${fixed(weight)}`,
      ),
      formula(
        `total = ${fixed(oldTotal)} × ${fixed(shrink)} + ${fixed(weight)} = ${fixed(total)}, `,
        `mixed = ${fixed(oldMixed)} × ${fixed(shrink)} + ${fixed(weight)} × ${fixed(values[seen - 1], 1)} = ${fixed(mixed)}`,
      ),
    ];
  },
);
