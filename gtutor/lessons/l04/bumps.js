// The kernel exp(x·y) over the plane of y, and its estimate as a sum of random bumps.

import { chart } from "../../widgets/js/chart.js";
import {
  button,
  caption,
  colourBar,
  formula,
  goal,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { h } from "../../widgets/js/dom.js";
import { explorable } from "../../widgets/js/explorable.js";
import { heatCanvas } from "../../widgets/js/matrix_view.js";
import {
  brief,
  dot,
  fixed,
  mean,
  percent,
  range,
  unpack,
  vector,
} from "../../widgets/js/numbers.js";
import { INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Floats } from "../../widgets/js/numbers.js" */
/** @typedef {{ x: number[], counts: number[], draws: Floats[] }} Data */

const REACH = 2.5; // of the axes
const PIXELS = 56; // along a side of a picture
const AXIS = range(PIXELS).map((i) => ((2 * i + 1) / PIXELS - 1) * REACH);

/** @type {(x: number[], w: number[]) => number} One feature, without the 1 / √r. */
const feature = (x, w) => Math.exp(dot(w, x) - dot(x, x) / 2);

/**
 * The estimate at every pixel. A feature of y is a factor for each of its two entries.
 * @type {(x: number[], W: number[][]) => number[][]}
 */
function estimates(x, W) {
  const factor = (/** @type {number} */ entry, /** @type {number} */ t) =>
    W.map((w) => Math.exp(w[entry] * t - (t * t) / 2));
  const heights = W.map((w) => feature(x, w) / W.length);
  const across = AXIS.map((t) => factor(0, t).map((value, m) => value * heights[m]));
  return AXIS.map((t) => factor(1, -t)).map((down) => across.map((column) => dot(down, column)));
}

export default explorable(
  (/** @type {Data} */ { x }) => ({ x, y: [0.5, -1], count: 2, draw: 0 }),
  ({ data, state, set, width }) => {
    const { x, y } = state;
    const r = data.counts[state.count];
    const W = unpack(data.draws[state.draw]).slice(0, r);
    const exact = AXIS.map((t) => AXIS.map((s) => Math.exp(dot(x, [s, -t]))));
    const estimated = estimates(x, W);
    const side = Math.min(split(width, [1 / 3, 1 / 3, 1 / 3], 210)[0], 340);
    const axis = { low: -REACH, high: REACH };
    const plane = chart(side, "square", { label: "y₁", ...axis }, { label: "y₂", ...axis });
    const { left, top, width: inner } = plane.area;

    /** @type {(title: string, amounts: number[][], marks: import("../../widgets/js/dom.js").Child, key: import("../../widgets/js/dom.js").Child) => import("../../widgets/js/dom.js").Tag} */
    function picture(title, amounts, marks, key) {
      const place = `left: ${left}px; top: ${top}px; width: ${inner}px; height: ${inner}px`;
      const handles = [
        plane.handle(y[0], y[1], {
          label: "key y",
          text: "y",
          colour: KEY,
          step: 0.05,
          onmove: (a, b) => set({ y: [a, b] }),
        }),
        plane.handle(x[0], x[1], {
          label: "query x",
          text: "x",
          colour: QUERY,
          step: 0.05,
          onmove: (a, b) => set({ x: [a, b] }),
        }),
      ];
      const drawn = plane.draw(title, marks, plane.line([[0, 0], x], QUERY), handles);
      return panel(
        title,
        side,
        h("div", { class: "gt-matrix gt-field" }, heatCanvas(amounts, place), drawn),
        key,
      );
    }

    const bands = (/** @type {number[][]} */ values) =>
      values.map((line) => line.map((value) => Math.round(2 * Math.log2(value)) / 8));
    const heights = W.map((w) => feature(x, w) * Math.exp(dot(w, w) / 2));
    const tallest = Math.max(...heights);
    const bumps = W.map((w, m) =>
      w.every((entry) => Math.abs(entry) <= REACH)
        ? plane.point(w[0], w[1], "none", 1.5 + 0.055 * inner * (heights[m] / tallest) ** 0.25, {
            stroke: INK,
            opacity: r > 64 ? 0.35 : 0.8,
          })
        : null,
    );
    const errors = estimated.map((line, i) => line.map((value, j) => value / exact[i][j] - 1));

    const truth = Math.exp(dot(x, y));
    const terms = W.map((w) => feature(x, w) * feature(y, w));
    const error = mean(terms) / truth - 1;
    const typical = Math.sqrt(Math.expm1((x[0] + y[0]) ** 2 + (x[1] + y[1]) ** 2) / r);
    const found = typical < 0.01; // only then is the place marked, since finding it is the goal
    const opposite = found && plane.text(-x[0], -x[1], "y = −x", "middle", -21);
    const listed = terms.slice(0, 4).map(brief).join(" + ") + (r > 4 ? " + …" : "");
    const key = colourBar("1/16", "16", -1, 1);
    return [
      goal(
        "With a single feature, and x at least 1 long, find a y whose estimate is exact whatever the draw.",
        r === 1 && Math.hypot(...x) >= 1 && found,
      ),
      row(
        slider("features r", data.counts, state.count, (count) => set({ count })),
        button("Draw W again", () => set({ draw: (state.draw + 1) % data.draws.length })),
        stat("exact at y", truth, brief(truth)),
        stat("estimate", mean(terms), brief(mean(terms))),
        stat("relative error", error, percent(error)),
        stat("typical, over draws", typical, typical < 10 ? percent(typical) : "over 1000%"),
      ),
      panels(
        picture("The kernel exp(x·y)", bands(exact), null, key),
        picture("The estimate, and its bumps", bands(estimated), bumps, key),
        picture("The relative error", errors, opposite, colourBar("−100%", "+100%", -1, 1)),
      ),
      formula(
        `exp(${vector(x)} · ${vector(y)}) = ${fixed(truth)}, and φ(x) · φ(y) = (${listed}) / ${r} = ${fixed(mean(terms))}`,
      ),
      caption(
        "Drag x and y in any panel. Each ring is the centre w of one bump, and a larger ring is a taller bump.",
      ),
    ];
  },
);
