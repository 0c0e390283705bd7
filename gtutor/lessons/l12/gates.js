// Edit a molecule, and see what each atom receives through a softmax and through gates.

import {
  caption,
  formula,
  goal,
  panel,
  panels,
  refusal,
  row,
  slider,
  split,
} from "../../widgets/js/controls.js";
import { editor, withRoom } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { nameOf, neighbours } from "../../widgets/js/graphs.js";
import { fixed, sum } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, numbers: Record<string, number> }} Data */

const SCORES = [-4, -2, -1, 0, 1, 2, 4];
const MOST_NODES = 9;
const WANTED = 7;

export default explorable(
  (/** @type {Data} */ data) => ({
    drawing: withRoom(data.drawing),
    chosen: /** @type {number | null} */ (null),
    refused: "",
    query: 1,
    score: SCORES.indexOf(0),
  }),
  ({ data, state, set, width }) => {
    const { drawing } = state;
    const heard = neighbours(drawing).map((list) =>
      list.map((j) => data.numbers[drawing.symbols[j]]),
    );
    const gate = 1 / (1 + Math.exp(-SCORES[state.score]));
    const means = heard.map((values) => sum(values) / Math.max(1, values.length));
    const gated = heard.map((values) => gate * sum(values));
    const query = Math.min(state.query, heard.length - 1);
    const edit = editor(state, set, MOST_NODES);
    const [half] = split(width, [0.5, 0.5]);

    /** @type {(title: string, results: number[], weight: number) => import("../../widgets/js/dom.js").Tag} */
    function side(title, results, weight) {
      const graph = graphView(drawing, {
        label: `What each atom receives ${title}`,
        width: half,
        value: (i) => results[i],
        text: (i) => fixed(results[i], 1),
        amount: (i) => Math.min(0.9, results[i] / 24),
        ring: (i) => i === state.chosen && QUERY,
        onhover: (i) => i !== null && set({ query: i }),
        ...edit.handlers,
      });
      const terms = heard[query].map((value) => `${fixed(weight)} × ${value}`).join(" + ");
      const worked = `${nameOf(drawing, query)} receives ${terms || "nothing"} = ${fixed(results[query], 1)}`;
      return panel(`What each atom receives ${title}`, half, graph, formula(worked));
    }

    const counts = new Set(
      heard.filter((_, i) => means[i] === WANTED).map((values) => values.length),
    );
    return [
      goal(
        `Let two atoms both receive ${WANTED} through the softmax, but different amounts through the gates.`,
        counts.size > 1,
      ),
      row(
        slider("every edge's score", SCORES, state.score, (score) => set({ score })),
        edit.buttons,
      ),
      panels(
        side("through a softmax", means, 1 / heard[query].length),
        side("through gates", gated, gate),
      ),
      refusal(state.refused),
      caption(edit.help, " A new node is a carbon, and any number of bonds is allowed."),
    ];
  },
);
