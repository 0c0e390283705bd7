// Place anchors by clicking, against the lesson's greedy algorithm and the optimum.

import { chart } from "../../widgets/js/chart.js";
import {
  button,
  caption,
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
import { graphView } from "../../widgets/js/graph_view.js";
import { nameOf } from "../../widgets/js/graphs.js";
import { counted, range, unpack } from "../../widgets/js/numbers.js";
import { ANCHOR, css, GREY, KEY, QUERY, shade, VALUE } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Levels, Matrix } from "../../widgets/js/numbers.js" */
/** @typedef {{ covers: Levels, greedy: number[], optimum: number[] | null }} Game */
/** @typedef {{ graphs: { name: string, drawing: Drawing, games: Game[] }[] }} Data A game for each k. */

const PLAYERS = ["you", "greedy", "the optimum"];
const COVERED = 0.3; // its shade

/** @type {(covers: Matrix, anchors: number[]) => number[]} The nodes that no anchor covers. */
const uncovered = (covers, anchors) =>
  range(covers.length).filter((j) => !anchors.some((a) => covers[a][j]));

/** @type {(covers: Matrix, anchors: number[]) => number[][]} For each count of anchors, the nodes left. */
const progress = (covers, anchors) =>
  range(anchors.length + 1).map((n) => [n, uncovered(covers, anchors.slice(0, n)).length]);

export default explorable(
  (/** @type {Data} */ _) => ({
    graph: 0,
    k: 1, // a place in the list, so k = 2
    player: 0,
    mine: /** @type {number[]} */ ([]),
    step: 1,
    hovered: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width, player }) => {
    const { drawing, games } = data.graphs[state.graph];
    const { greedy, optimum } = games[state.k];
    const covers = unpack(games[state.k].covers);
    const { mine, hovered } = state;
    const step = Math.min(state.step, greedy.length);
    const anchors = [mine, greedy.slice(0, step), optimum ?? []][state.player];
    const left = uncovered(covers, anchors);
    const gains = covers.map((ball) => left.filter((j) => ball[j]).length);
    const done = uncovered(covers, mine).length === 0;

    // A click while watching another player takes over from where that one stands.
    const onpick = (/** @type {number} */ node) =>
      set({
        player: 0,
        mine: anchors.includes(node) ? anchors.filter((a) => a !== node) : [...anchors, node],
      });

    function advance() {
      const last = data.graphs[state.graph].games[state.k].greedy.length;
      set({ player: 1, step: state.player === 1 && state.step < last ? state.step + 1 : 1 });
      return state.step < last;
    }

    const [wide, narrow] = split(width, [0.7, 0.3], 230);
    const called = hovered ?? (state.player === 1 ? anchors[step - 1] : null);
    const graph = graphView(drawing, {
      label: "The graph. Each node shows what it would gain as an anchor.",
      width: wide,
      height: 400,
      anchors,
      called,
      value: (i) => gains[i],
      text: (i) => (gains[i] ? String(gains[i]) : ""),
      name: (i) => drawing.symbols[i] && nameOf(drawing, i),
      amount: (i) => (left.includes(i) ? 0 : COVERED),
      ring: (i) => hovered !== null && covers[hovered]?.[i] > 0 && QUERY,
      onhover: (hovered) => set({ hovered }),
      onpick,
    });
    const most = Math.max(greedy.length, mine.length, 5);
    const c = chart(
      Math.min(narrow, 360),
      240,
      { label: "anchors", low: 0, high: most },
      { label: "nodes not yet covered", low: 0, high: covers.length },
    );
    /** @type {(anchors: number[], colour: string, r: number) => import("../../widgets/js/dom.js").Child} */
    const course = (anchors, colour, r) => {
      const points = progress(covers, anchors);
      return [c.line(points, colour), points.map(([n, count]) => c.point(n, count, colour, r))];
    };
    const race = c.draw(
      "The nodes left after each anchor",
      course(greedy, GREY, 2.5),
      optimum && c.point(optimum.length, 0, VALUE, 7),
      course(mine, KEY, 4),
      state.player === 1 && c.point(step, left.length, GREY, 7),
    );

    let task = `Cover every node with fewer anchors than greedy's ${greedy.length}.`;
    if (optimum?.length === greedy.length)
      task = `Cover every node with ${counted(greedy.length, "anchor")}. Here greedy cannot be beaten.`;
    const target = optimum?.length === greedy.length ? greedy.length : greedy.length - 1;
    const anew = { mine: [], step: 1, hovered: null };
    return [
      goal(task, done && mine.length <= target),
      row(
        choice(
          "graph",
          data.graphs.map(({ name }) => name),
          state.graph,
          (graph) => set({ graph, ...anew }),
        ),
        slider(
          "radius k",
          games.map((_, i) => i + 1),
          state.k,
          (k) => set({ k, ...anew }),
        ),
      ),
      row(
        choice("anchors of", PLAYERS.slice(0, optimum ? 3 : 2), state.player, (player) =>
          set({ player }),
        ),
        button("Greedy's next step", advance),
        player(advance, 900),
      ),
      row(
        stat("nodes left", left.length),
        stat("your anchors", mine.length, String(mine.length), KEY),
        stat("greedy needs", greedy.length),
        stat("the optimum", optimum?.length ?? null, String(optimum?.length ?? "unknown"), VALUE),
      ),
      panels(
        panel(
          "Each number is the gain of an anchor there",
          wide,
          graph,
          legend([
            [ANCHOR, "anchor"],
            [css(shade(COVERED)), "covered"],
            [QUERY, "the ball that you point at"],
          ]),
        ),
        panel(
          "Nodes left after each anchor",
          narrow,
          race,
          legend([
            [KEY, "you"],
            [GREY, "greedy"],
            [VALUE, "the optimum"],
          ]),
        ),
      ),
      formula(explain(drawing, covers, anchors, called)),
      caption("Click a node to make it an anchor, and again to take that back."),
    ];
  },
);

/** @type {(drawing: Drawing, covers: Matrix, anchors: number[], node: number | null) => string} */
function explain(drawing, covers, anchors, node) {
  if (node === null || !covers[node]) return "Point at a node to see its ball.";
  const ball = counted(covers[node].filter(Boolean).length, "node");
  const others = anchors.filter((a) => a !== node);
  const own = uncovered(covers, others).filter((j) => covers[node][j]).length;
  const name = drawing.symbols[node] ? nameOf(drawing, node) : `node ${node}`;
  if (anchors.includes(node))
    return `The ball of the anchor ${name} holds ${ball}. It alone covers ${own}.`;
  return `The ball of ${name} holds ${ball}, of which ${own} would be newly covered.`;
}
