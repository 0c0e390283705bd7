// The lesson's own rules for the weights, at several temperatures.

import {
  caption,
  choice,
  legend,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { percent } from "../../widgets/js/numbers.js";
import { BAD, KEY } from "../../widgets/js/theme.js";
import { leakOf, weightsAsMatrix, weightsOnGraph } from "./weights_view.js";

/** @import { Molecule } from "./weights_view.js" */
/** @typedef {Molecule & { rules: string[], temperatures: number[], weights: number[][][][] }} Data */

export default explorable(
  (/** @type {Data} */ data) => ({
    query: Math.min(2, data.adjacency.length - 1),
    key: /** @type {number | null} */ (null),
    rule: 0,
    temperature: data.temperatures.indexOf(1),
  }),
  ({ data, state, set, width }) => {
    const weights = data.weights[state.rule][state.temperature];
    const leak = leakOf(data, weights, state.query);
    const [left, right] = split(width, [0.55, 0.45]);
    const key = legend([
      [KEY, "from a neighbour"],
      [BAD, "from another atom"],
    ]);
    return [
      row(
        choice("rule", data.rules, state.rule, (rule) => set({ rule })),
        slider("temperature", data.temperatures, state.temperature, (temperature) =>
          set({ temperature }),
        ),
        stat("weight on non-neighbours", leak, percent(leak)),
      ),
      panels(
        panel("The query's weights", left, weightsOnGraph(data, weights, state, set, left), key),
        panel(
          "A row is a query, a column a key",
          right,
          weightsAsMatrix(data, weights, state, set, right),
        ),
      ),
      caption("Click an atom to make it the query, or point at a row."),
    ];
  },
);
