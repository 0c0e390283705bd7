// One query's weights under each of the lesson's rules.

import {
  caption,
  colourBar,
  formula,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances } from "../../widgets/js/graphs.js";
import { brief, largest, percent, sum, unpack } from "../../widgets/js/numbers.js";
import { INK, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Floats } from "../../widgets/js/numbers.js" */
/** @typedef {{ name: string, weights: Floats[] }} Rule A matrix for each c. */
/** @typedef {{ drawing: Drawing, anchors: number[], cs: number[], rules: Rule[], query: number }} Data */

const NEAR = 2; // edges

export default explorable(
  (/** @type {Data} */ { cs, query }) => ({
    c: cs.indexOf(-1),
    query,
    hovered: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const { query, hovered } = state;
    const rows = data.rules.map(({ weights }) => unpack(weights[state.c])[query]);
    const top = largest(rows);
    const apart = distances(data.drawing)[query];
    const [side] = split(
      width,
      rows.map(() => 1 / rows.length),
      200,
    );
    const pictures = data.rules.map(({ name }, n) => {
      const near = sum(rows[n].filter((_, j) => apart[j] <= NEAR));
      const view = graphView(data.drawing, {
        label: name,
        width: side,
        height: 240,
        anchors: data.anchors,
        value: (j) => rows[n][j],
        amount: (j) => Math.sqrt(rows[n][j] / top), // or one sharp peak would hide all the rest
        ring: (j) => (j === query ? QUERY : j === hovered && INK),
        onhover: (hovered) => set({ hovered }),
        onpick: (query) => set({ query }),
      });
      return panel(
        name,
        side,
        view,
        row(stat(`${name}: within ${NEAR} edges`, near, percent(near))),
      );
    });
    const key = hovered ?? query;
    const weights = data.rules.map(({ name }, n) => `${name} ${brief(rows[n][key])}`);
    return [
      row(
        slider("c", data.cs, state.c, (c) => set({ c })),
        colourBar("weight 0", brief(top)),
      ),
      panels(pictures),
      formula(
        `Node ${query}'s weight on ${key === query ? "itself" : `node ${key}`}: ${weights.join(", ")}.`,
      ),
      caption(
        "Click a node to make it the query, which has an orange ring. The squares are anchors.",
      ),
    ];
  },
);
