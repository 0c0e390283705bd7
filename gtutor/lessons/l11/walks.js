// Choose two nodes of a graph that can be edited, and see the random walks between them.

import { chart } from "../../widgets/js/chart.js";
import {
  caption,
  choice,
  formula,
  goal,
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
import { distances, nameOf, neighbours } from "../../widgets/js/graphs.js";
import { fixed, range, sum } from "../../widgets/js/numbers.js";
import { GREY, KEY, QUERY, VALUE } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing }} Data */

const STEPS = 8;
const MOST_NODES = 14;
const CLICKS = ["chooses the end", "chooses the start", "edits the graph"];
const [END, START, EDIT] = range(3);

/** @type {(drawing: Drawing, start: number) => number[][]} The chances, as [step][node]. */
function walk(drawing, start) {
  const near = neighbours(drawing);
  const chances = [near.map((_, node) => Number(node === start))];
  for (let step = 1; step < STEPS; step++) {
    const before = chances[step - 1];
    chances.push(near.map((list) => sum(list.map((from) => before[from] / near[from].length))));
  }
  return chances;
}

export default explorable(
  (/** @type {Data} */ { drawing }) => ({
    drawing: withRoom(drawing),
    chosen: /** @type {number | null} */ (null),
    refused: "",
    click: END,
    start: 0,
    end: 3,
    step: 3,
  }),
  ({ state, set, width, player }) => {
    const { drawing, click, step } = state;
    const [start, end] = [state.start, state.end].map((i) => Math.min(i, drawing.xy.length - 1));
    const chances = walk(drawing, start);
    const vector = chances.map((own) => own[end]);
    const edit = editor(state, set, MOST_NODES);
    const choose = (/** @type {number} */ i) => set(click === START ? { start: i } : { end: i });
    const [left, right] = split(width, [0.6, 0.4]);

    const graph = graphView(drawing, {
      label: "The chance that the walk is at each node",
      width: left,
      value: (i) => chances[step][i],
      text: (i) => (chances[step][i] ? fixed(chances[step][i]) : ""),
      amount: (i) => Math.sqrt(chances[step][i]),
      ring: (i) => (i === state.chosen && GREY) || (i === start && QUERY) || (i === end && VALUE),
      ...(click === EDIT ? edit.handlers : { onpick: choose }),
    });
    const plot = chart(
      right,
      250,
      { label: "steps", low: -0.5, high: STEPS - 0.5, ticks: range(STEPS) },
      { label: "chance of being at the end", low: 0, high: Math.max(0.3, ...vector) },
    );
    const stems = vector.map((chance, t) => {
      const stem = [
        [t, 0],
        [t, chance],
      ];
      const colour = t === step ? VALUE : KEY;
      return [plot.line(stem, colour), plot.point(t, chance, colour, 5)];
    });

    function advance() {
      set({ step: (state.step + 1) % STEPS });
      return state.step < STEPS - 1;
    }

    const pair = `${nameOf(drawing, start)} to ${nameOf(drawing, end)}`;
    const apart = distances(drawing)[start][end];
    const twiceRunning = vector.some((chance, t) => chance > 0 && vector[t + 1] > 0);
    return [
      goal(
        "Edit the graph so that a walk can be at the end after both t and t + 1 steps.",
        twiceRunning,
      ),
      choice("a click", CLICKS, click, (click) => set({ click, chosen: null })),
      row(
        slider("steps", range(STEPS), step, (step) => set({ step })),
        player(advance, 800),
        stat("distance", apart, fixed(apart, 0)),
        stat("chance at the end", vector[step], fixed(vector[step], 3), VALUE),
      ),
      panels(
        panel(`Where a walk from ${nameOf(drawing, start)} may be`, left, graph),
        panel(`The pair's vector, from ${pair}`, right, plot.draw("The pair's vector", stems)),
      ),
      formula(`e from ${pair} = (${vector.map((chance) => fixed(chance)).join(", ")})`),
      click === EDIT && [row(edit.buttons), caption(edit.help), refusal(state.refused)],
    ];
  },
);
