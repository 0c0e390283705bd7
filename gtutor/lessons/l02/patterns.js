// Other edges on the same atoms.

import {
  caption,
  choice,
  legend,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { namesOf, neighbours } from "../../widgets/js/graphs.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { range } from "../../widgets/js/numbers.js";
import { BAD, INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ name: string, matrix: number[][], edges: number, layers: number | null }} Pattern */
/** @typedef {{ drawing: Drawing, patterns: Pattern[] }} Data */

export default explorable(
  (/** @type {Data} */ { drawing, patterns }) => ({
    pattern: Math.min(1, patterns.length - 1),
    query: Math.max(0, Math.floor(drawing.xy.length / 2) - 1),
    key: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const { matrix, edges, layers } = data.patterns[state.pattern];
    const { query, key } = state;
    const names = namesOf(data.drawing);
    const heard = range(names.length).filter((j) => matrix[query][j]);
    const bonded = neighbours(data.drawing)[query];
    const [left, right] = split(width, [0.62, 0.38]);
    const graph = graphView(data.drawing, {
      label: "What the query attends to",
      width: left,
      value: (j) => matrix[query][j],
      amount: (j) => (matrix[query][j] ? 0.35 : 0),
      ring: (j) => (j === query ? QUERY : j === key && INK),
      arrows: heard.map((from) => ({
        from,
        to: query,
        width: from === key ? 4 : 1.8,
        colour: bonded.includes(from) ? KEY : BAD,
      })),
      onhover: (key) => set({ key }),
      onpick: (query) => set({ query }),
    });
    const table = matrixView(matrix, {
      label: "the pattern",
      width: right,
      names,
      amount: (entry) => 0.7 * entry,
      row: query,
      cursor: [query, key ?? query],
      onhover: (query, key) => set({ query, key }),
    });
    return [
      choice(
        "pattern",
        data.patterns.map(({ name }) => name),
        state.pattern,
        (pattern) => set({ pattern }),
      ),
      row(
        stat("edges", edges),
        stat("layers to connect all pairs", layers, String(layers ?? "never")),
        stat("atoms that the query attends to", heard.length),
      ),
      panels(
        panel(
          `What ${names[query]} attends to`,
          left,
          graph,
          legend([
            [KEY, "along a bond"],
            [BAD, "across a gap"],
          ]),
        ),
        panel("A row is a query, a column a key", right, table),
      ),
      caption("Click an atom to make it the query, or point at a row."),
    ];
  },
);
