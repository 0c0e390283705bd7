// A map of molecules' embeddings, before and after pre-training.

import { chart } from "../../widgets/js/chart.js";
import {
  caption,
  choice,
  goal,
  legend,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { fixed, mean } from "../../widgets/js/numbers.js";
import { skeleton } from "../../widgets/js/skeleton.js";
import { BAD, INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ name: string, places: number[][], nearest: number[], similarity: number[] }} View */
/** @typedef {{ views: View[], active: number[], drawings: Drawing[] }} Data */

const GAIN = 0.2; // in similarity

export default explorable(
  (/** @type {Data} */ _) => ({ view: 0, chosen: 0 }),
  ({ data, state, set, width }) => {
    const { chosen } = state;
    const { places, nearest, similarity } = data.views[state.view];
    const [left, right] = split(width, [0.5, 0.5], 300);
    const axis = { low: -0.04, high: 1.04, ticks: [] };
    const plot = chart(left, 400, { label: "t-SNE 1", ...axis }, { label: "t-SNE 2", ...axis });
    const [x, y] = places[chosen];
    const map = plot.draw(
      "A point for each molecule",
      places.map(([a, b], i) => plot.point(a, b, data.active[i] ? KEY : BAD, 4)),
      plot.line([places[chosen], places[nearest[chosen]]], INK),
      plot.point(x, y, QUERY, 7),
      plot.picker("molecules", places, chosen, (chosen) => set({ chosen }), { onClickOnly: true }),
    );
    /** @type {(title: string, i: number) => import("../../widgets/js/dom.js").Tag} */
    const picture = (title, i) =>
      panel(
        `${title}: ${data.active[i] ? "active" : "inactive"}`,
        right,
        skeleton(data.drawings[i], { label: title, width: right, height: 175 }),
      );
    const [before, after] = [0, data.views.length - 1].map((v) => data.views[v].similarity[chosen]);
    return [
      goal(
        `Find a molecule whose nearest neighbour is more similar to it after pre-training, by ${GAIN}.`,
        after - before >= GAIN,
      ),
      choice(
        "weights",
        data.views.map(({ name }) => name),
        state.view,
        (view) => set({ view }),
      ),
      row(
        stat("similarity of these two", similarity[chosen], fixed(similarity[chosen])),
        stat("mean over all molecules", mean(similarity), fixed(mean(similarity))),
      ),
      panels(
        panel("The embeddings, in two dimensions", left, map),
        panel("", right, picture("Chosen", chosen), picture("Its nearest", nearest[chosen])),
      ),
      legend([
        [KEY, "active"],
        [BAD, "inactive"],
        [QUERY, "chosen"],
      ]),
      caption("Click a molecule. The line leads to the one with the nearest embedding."),
    ];
  },
);
