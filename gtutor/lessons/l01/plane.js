// Drag a query and the keys in the plane, and see the weights follow.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  caption,
  choice,
  formula,
  goal,
  joined,
  legend,
  panel,
  panels,
  row,
  split,
  stat,
  term,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { namesOf } from "../../widgets/js/graphs.js";
import { dot, fixed, percent, softmax, vector } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, QUERY } from "../../widgets/js/theme.js";
import { leakOf, weightsAsMatrix, weightsOnGraph } from "./weights_view.js";

/** @import { Molecule } from "./weights_view.js" */
/** @typedef {Molecule & { q: number[][], k: number[][] }} Data */

/** @type {Record<string, (score: number, isEdge: number) => number>} */
const RULES = {
  masked: (score, isEdge) => (isEdge ? score : -Infinity),
  "multiplied by A": (score, isEdge) => score * isEdge,
  "all pairs": (score) => score,
};
const AXIS = { low: -3, high: 3 };

/** @type {(rows: number[][], place: number, row: number[]) => number[][]} */
const replaced = (rows, place, row) => rows.map((old, i) => (i === place ? row : old));

export default explorable(
  (/** @type {Data} */ { q, k }) => ({
    q,
    k,
    query: Math.min(2, q.length - 1),
    key: /** @type {number | null} */ (null),
    rule: 0,
  }),
  ({ data, state, set, width }) => {
    const { q, k, query } = state;
    const names = namesOf(data.drawing);
    const rule = Object.values(RULES)[state.rule];
    const scores = q.map((qi, i) =>
      k.map((kj, j) => rule(dot(qi, kj) / Math.SQRT2, data.adjacency[i][j])),
    );
    const weights = scores.map(softmax);
    const leak = leakOf(data, weights, query);
    // The weights must stay beside the query as it is dragged, so the matrix is the first to go below.
    const three = split(width, [0.36, 0.34, 0.3], 200);
    const widths = three[0] < width ? three : [...split(width, [0.5, 0.5], 220), width];

    const side = Math.min(widths[0], 380);
    const plane = chart(
      side,
      "square",
      { label: "first entry", ...AXIS },
      { label: "second entry", ...AXIS },
    );
    const keys = k.map(([x, y], j) =>
      plane.handle(x, y, {
        label: `key of ${names[j]}`,
        text: names[j],
        colour: data.adjacency[query][j] ? KEY : GREY,
        step: 0.1,
        onmove: (x, y) => set({ k: replaced(k, j, [x, y]), key: j }),
      }),
    );
    const [qx, qy] = q[query];
    const handle = plane.handle(qx, qy, {
      label: "query",
      text: "q",
      colour: QUERY,
      step: 0.1,
      onmove: (x, y) => set({ q: replaced(q, query, [x, y]), key: null }),
    });
    const rays = k.map((kj) =>
      plane.line([[0, 0], kj], GREY, { ...DASHED, "stroke-width": 1, opacity: 0.5 }),
    );
    const vectors = plane.draw(
      "The query and the keys",
      rays,
      plane.line([[0, 0], q[query]], QUERY),
      keys,
      handle,
      k.map(
        ([x, y], j) =>
          Math.hypot(x - qx, y - qy) < 0.2 && plane.text(x, y, `over ${names[j]}`, "middle", -21),
      ),
    );

    const j = state.key ?? weights[query].indexOf(Math.max(...weights[query]));
    const exp = (/** @type {number} */ score) => `exp(${fixed(score)})`;
    const total = scores[query].map((score, other) =>
      term(exp(score), other === j, { onpointerenter: () => set({ key: other }) }),
    );
    const raw = dot(q[query], k[j]) / Math.SQRT2;
    const several = data.adjacency[query].filter(Boolean).length > 1;
    return [
      goal(
        "Let an atom with several neighbours give over 85% to one of them.",
        several && weights[query].some((w, j) => w > 0.85 && data.adjacency[query][j]),
      ),
      row(
        choice("rule", Object.keys(RULES), state.rule, (rule) => set({ rule })),
        stat("weight on non-neighbours", leak, percent(leak)),
      ),
      panels(
        panel(
          `Drag ${names[query]}'s query, or a key`,
          widths[0],
          vectors,
          legend([
            [QUERY, "query"],
            [KEY, "neighbours' keys"],
            [GREY, "other keys"],
          ]),
        ),
        panel(
          "Click an atom to make it the query",
          widths[1],
          weightsOnGraph(data, weights, state, set, widths[1]),
          legend([
            [KEY, "from a neighbour"],
            [BAD, "from another atom"],
          ]),
        ),
        panel(
          "All the weights",
          widths[2],
          weightsAsMatrix(data, weights, state, set, widths[2]),
          caption("A row is a query, a column a key."),
        ),
      ),
      formula(
        `score of ${names[query]} for ${names[j]} = ${vector(q[query], 1)} · ${vector(k[j], 1)} / √2 = ${fixed(raw)}`,
        raw !== scores[query][j] && `, which the rule turns into ${fixed(scores[query][j])}`,
      ),
      formula(
        "weight = ",
        term(exp(scores[query][j]), true),
        " / (",
        joined(total, " + "),
        `) = ${fixed(weights[query][j])}`,
      ),
    ];
  },
);
