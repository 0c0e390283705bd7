// Both positional encodings, on a graph that the reader edits.

import {
  caption,
  choice,
  colourBar,
  panel,
  panels,
  refusal,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { editor, withRoom } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { fixed, range, remembered } from "../../widgets/js/numbers.js";
import { INK, QUERY } from "../../widgets/js/theme.js";
import { randomWalks, smoothVectors } from "./positions.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ names: string[], drawings: Drawing[] }} Data */

const COLUMNS = range(8).map((column) => column + 1);
const MOST_NODES = 30;

const encode = remembered((/** @type {Drawing} */ drawing) => ({
  walks: randomWalks(drawing, COLUMNS.length),
  vectors: smoothVectors(drawing),
}));

export default explorable(
  (/** @type {Data} */ data) => ({
    graph: 0,
    drawing: withRoom(data.drawings[0]),
    chosen: /** @type {number | null} */ (null),
    hovered: /** @type {number | null} */ (null),
    refused: "",
    step: 4,
    column: 0,
  }),
  ({ data, state, set, width }) => {
    const { drawing, step, column } = state;
    const { walks, vectors } = encode(drawing);
    const eigen = vectors[column];
    const edit = editor(state, set, MOST_NODES);
    const [half] = split(width, [0.5, 0.5], 300);

    /** @type {(label: string, values: number[]) => import("../../widgets/js/dom.js").Child} */
    function picture(label, values) {
      const top = Math.max(...values.map(Math.abs));
      const from = values.some((value) => value < -1e-9) ? -1 : 0;
      const view = graphView(drawing, {
        label,
        width: half,
        value: (i) => values[i],
        text: (i) => fixed(values[i]).replace("0.", "."),
        amount: (i) => (0.8 * values[i]) / (top || 1),
        ring: (i) => (i === state.chosen ? QUERY : i === state.hovered && INK),
        onhover: (hovered) => set({ hovered }),
        ...edit.handlers,
      });
      return [view, colourBar(fixed(from * top), fixed(top), 0.8 * from, 0.8)];
    }

    const kinds = new Set(
      walks.map((chances) => chances.map((chance) => Math.round(chance * 1e9)).join()),
    );
    const roughness = eigen ? fixed(eigen.value, 3) + (eigen.tied ? ", a tie" : "") : "none left";
    const choose = (/** @type {number} */ graph) =>
      set({ graph, drawing: withRoom(data.drawings[graph]), chosen: null, refused: "" });
    return [
      choice("start from", data.names, state.graph, choose),
      row(
        edit.buttons,
        stat("kinds of node, by their walks", kinds.size),
        stat("eigenvalue", eigen?.value ?? null, roughness),
      ),
      panels(
        panel(
          "Random walk: the chance to be back home",
          half,
          slider("steps", COLUMNS, step, (step) => set({ step })),
          picture(
            "random walk",
            walks.map((chances) => chances[step]),
          ),
        ),
        panel(
          "Laplacian: the entries of an eigenvector",
          half,
          slider("eigenvector", COLUMNS, column, (column) => set({ column })),
          picture("Laplacian", eigen?.vector ?? walks.map(() => 0)),
        ),
      ),
      refusal(state.refused),
      caption(edit.help),
    ];
  },
);
