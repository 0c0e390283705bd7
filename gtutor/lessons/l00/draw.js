// Draw a graph. Its edge list, its adjacency matrix and a round of message passing follow.

import {
  caption,
  formula,
  goal,
  joined,
  panel,
  panels,
  refusal,
  row,
  split,
  stat,
  term,
} from "../../widgets/js/controls.js";
import { h } from "../../widgets/js/dom.js";
import { editor, toggled, withRoom } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { adjacency, namesOf, neighbours } from "../../widgets/js/graphs.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { sum } from "../../widgets/js/numbers.js";
import { GREY, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, numbers: Record<string, number>, target: number }} Data */

const MOST_NODES = 10;

export default explorable(
  (/** @type {Data} */ data) => ({
    drawing: withRoom(data.drawing),
    chosen: /** @type {number | null} */ (null),
    refused: "",
    cell: [Math.min(2, data.drawing.xy.length - 1), -1], // a destination, and a source or −1
  }),
  ({ data, state, set, width }) => {
    const { drawing } = state;
    const names = namesOf(drawing);
    const heard = neighbours(drawing);
    const before = drawing.symbols.map((symbol) => data.numbers[symbol]);
    const after = heard.map((sources) => sum(sources.map((j) => before[j])));
    const [dst, src] = state.cell.map((node) => Math.min(node, names.length - 1));
    const edit = editor(state, set, MOST_NODES);
    const [left, right] = split(width, [0.6, 0.4], 190);

    const graph = graphView(drawing, {
      label: "The graph. Each node shows its number after one round.",
      width: left,
      value: (i) => after[i],
      text: (i) => String(after[i]),
      amount: (i) => (0.6 * after[i]) / Math.max(1, ...after),
      ring: (i) => i === state.chosen && QUERY,
      arrows: heard[dst].map((j) => ({
        from: j,
        to: dst,
        colour: src < 0 || j === src ? KEY : GREY,
      })),
      onhover: (i) => i !== null && set({ cell: [i, -1] }),
      ...edit.handlers,
    });
    const matrix = matrixView(adjacency(drawing), {
      label: "adjacency matrix",
      width: right,
      names,
      amount: (entry) => 0.7 * entry,
      text: String,
      row: dst,
      cursor: [dst, src < 0 ? dst : src],
      onhover: (i, j) => set({ cell: [i, j] }),
      onpick: (i, j) => i !== j && set({ drawing: toggled(drawing, i, j), cell: [i, j] }),
    });
    const edges = drawing.edges.flatMap(([u, v]) => [
      [u, v],
      [v, u],
    ]);
    const list = edges.map(([j, i]) =>
      term(`${j}→${i}`, i === dst && (src < 0 || j === src), {
        onpointerenter: () => set({ cell: [i, j] }),
      }),
    );
    const messages = heard[dst].map((j) => term(`${before[j]} from ${names[j]}`, j === src));
    return [
      goal(`Make an atom end the round with exactly ${data.target}.`, after.includes(data.target)),
      row(stat("nodes", names.length), stat("edges", edges.length), edit.buttons),
      panels(
        panel("Each atom's number h′ after one round", left, graph, caption(edit.help)),
        panel(
          "Adjacency matrix: a row is a destination",
          right,
          matrix,
          caption("A click on a cell changes it."),
        ),
      ),
      refusal(state.refused),
      formula(h("b", {}, "Edge list, src→dst: "), joined(list, " ")),
      formula(
        h("b", {}, `h′ of ${names[dst]} = `),
        messages.length ? joined(messages, " + ") : "an empty sum",
        ` = ${after[dst]}`,
      ),
    ];
  },
);
