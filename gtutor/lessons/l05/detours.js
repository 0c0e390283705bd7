// Two nodes, their shortest path, and their shortest path through an anchor.

import {
  caption,
  choice,
  colourBar,
  formula,
  goal,
  legend,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
  tinted,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances, nameOf, shortestPath } from "../../widgets/js/graphs.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { fixed, remembered } from "../../widgets/js/numbers.js";
import { ANCHOR, BAD, QUERY, VALUE } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ name: string, drawing: Drawing, anchors: number[][] }} Graph Anchors for each k. */
/** @typedef {{ graphs: Graph[] }} Data */
/** @typedef {{ graph: number, k: number, i: number, j: number }} Pair */

/** SAPD − SPD for all pairs, at each k. It is NaN where there is no path. */
const excesses = remembered((/** @type {Graph} */ { drawing, anchors }) => {
  const d = distances(drawing);
  return anchors.map((some) =>
    d.map((from) => d.map((to, j) => Math.min(...some.map((a) => from[a] + to[a])) - from[j])),
  );
});

/** @type {(graph: Graph, pair: Pair) => number[][]} The shortest path, and the best detour. */
function routesOf({ drawing, anchors }, { k, i, j }) {
  const d = distances(drawing);
  const best = anchors[k].reduce((a, b) => (d[i][b] + d[b][j] < d[i][a] + d[a][j] ? b : a));
  return [
    shortestPath(drawing, i, j),
    [...shortestPath(drawing, i, best), ...shortestPath(drawing, best, j).slice(1)],
  ];
}

/** @type {(path: number[], colour: string, bend: number) => import("../../widgets/js/graph_view.js").Arrow[]} */
const arrowsOf = (path, colour, bend) =>
  path.slice(1).map((to, n) => ({ from: path[n], to, colour, bend, width: 2.6 }));

export default explorable(
  (/** @type {Data} */ data) => ({
    graph: 0,
    k: 1, // a place in the list, so k = 2
    i: 0,
    j: Math.min(8, data.graphs[0].drawing.xy.length - 1),
    second: false, // whether the next click sets j
  }),
  ({ data, state, set, width }) => {
    const graph = data.graphs[state.graph];
    const { i, j } = state;
    const k = state.k + 1;
    const anchors = graph.anchors[state.k];
    const [shortest, detour] = routesOf(graph, state);
    const joined = shortest.length > 0;
    const excess = joined ? detour.length - shortest.length : null;

    /** @param {Partial<Pair>} change */
    function go(change) {
      const next = { graph: state.graph, k: state.k, i, j, ...change };
      const { drawing } = data.graphs[next.graph];
      next.i = Math.min(next.i, drawing.xy.length - 1);
      next.j = Math.min(next.j, drawing.xy.length - 1);
      set(next);
    }

    /** @param {number} node */
    function onpick(node) {
      go(state.second ? { j: node } : { i: node, j: node });
      set({ second: !state.second });
    }

    const [left, right] = split(width, [0.58, 0.42], 230);
    const picture = graphView(graph.drawing, {
      label: "The graph, with both paths",
      width: left,
      height: 400,
      anchors,
      amount: (node) => (node === i || node === j ? 0.85 : 0),
      ring: (node) => state.second && node === i && QUERY,
      arrows: [...arrowsOf(shortest, VALUE, 0), ...arrowsOf(detour, BAD, 0.9)],
      onpick,
    });
    const matrix = matrixView(excesses(graph)[state.k], {
      label: "excess",
      width: Math.min(right, 330),
      amount: (value) => value / (2 * k),
      cursor: [i, j],
      onhover: (i, j) => go({ i, j }),
      onClickOnly: true,
    });
    const [from, to] = [i, j].map((node) => nameOf(graph.drawing, node));
    const via = detour.findIndex((node) => anchors.includes(node));
    const anchor = nameOf(graph.drawing, detour[via]);
    const sums = [
      tinted(
        BAD,
        `d(${from}, ${anchor}) + d(${anchor}, ${to}) = ${via} + ${detour.length - 1 - via}`,
      ),
      " against ",
      tinted(VALUE, `d(${from}, ${to}) = ${shortest.length - 1}`),
      `, so the excess is ${excess}.`,
    ];
    return [
      goal("Find two different nodes whose excess is more than k.", i !== j && (excess ?? 0) > k),
      row(
        choice(
          "graph",
          data.graphs.map(({ name }) => name),
          state.graph,
          (graph) => go({ graph }),
        ),
        slider(
          "radius k",
          graph.anchors.map((_, n) => n + 1),
          state.k,
          (k) => go({ k }),
        ),
      ),
      row(
        stat("SPD", shortest.length - 1, joined ? String(shortest.length - 1) : "∞", VALUE),
        stat("SAPD", detour.length - 1, joined ? String(detour.length - 1) : "∞", BAD),
        stat("excess", excess, fixed(excess, 0)),
      ),
      panels(
        panel(
          `From ${from} to ${to}`,
          left,
          picture,
          legend([
            [ANCHOR, "anchor"],
            [VALUE, "shortest path"],
            [BAD, "by way of an anchor"],
          ]),
        ),
        panel(
          "The excess of every pair",
          right,
          matrix,
          colourBar("0", `2k = ${2 * k}`),
          caption("A row for each first node, and a column for each second."),
        ),
      ),
      formula(joined ? sums : `No path joins ${from} and ${to}.`),
      caption(
        state.second ? "Now click the second node." : "Click two nodes, or a cell of the matrix.",
      ),
    ];
  },
);
