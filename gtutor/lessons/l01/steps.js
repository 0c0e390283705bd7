// SDDMM, the sparse softmax and SpMM, played edge by edge.

import {
  button,
  caption,
  choice,
  formula,
  joined,
  panel,
  panels,
  row,
  split,
  stat,
  term,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { namesOf } from "../../widgets/js/graphs.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { fixed, largest, range, vector } from "../../widgets/js/numbers.js";
import { GREY, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/**
 * @typedef {{ drawing: Drawing, src: number[], dst: number[], scores: number[], weights: number[] }
 *   & Record<"q" | "k" | "v" | "out", number[][]>} Data
 */

const OPERATIONS = ["SDDMM", "softmax", "SpMM"];

/** @type {(data: Data, operation: number, edge: number) => import("../../widgets/js/dom.js").Children} */
function inNumbers({ src, dst, q, k, v, scores, weights, out }, operation, edge) {
  const [i, j] = [dst[edge], src[edge]];
  const into = range(dst.length).filter((e) => dst[e] === i);
  if (operation === 0) {
    return [
      `score = ${vector(q[i])} · ${vector(k[j])} / √${q[i].length} = `,
      term(fixed(scores[edge]), true),
    ];
  }
  if (operation === 1) {
    const exp = (/** @type {number} */ e) => term(`exp(${fixed(scores[e])})`, e === edge);
    return [
      "weight = ",
      exp(edge),
      " / (",
      joined(into.map(exp), " + "),
      `) = ${fixed(weights[edge])}`,
    ];
  }
  const parts = into.map((e) => term(`${fixed(weights[e])} × ${vector(v[src[e]])}`, e === edge));
  return ["out = ", joined(parts, " + "), ` ≈ ${vector(out[i])}`];
}

export default explorable(
  (/** @type {Data} */ _) => ({ operation: 0, edge: 0 }),
  ({ data, state, set, width, player }) => {
    const { src, dst } = data;
    const { operation, edge } = state;
    const names = namesOf(data.drawing);
    const [i, j] = [dst[edge], src[edge]];
    const steps = OPERATIONS.length * src.length;

    function advance() {
      const step = (state.operation * src.length + state.edge + 1) % steps;
      set({ operation: Math.floor(step / src.length), edge: step % src.length });
      return step < steps - 1;
    }

    /** @type {(row: number, col: number) => void} Choose the edge at this cell, if there is one. */
    function pickCell(row, col) {
      const found = src.findIndex((source, e) => source === col && dst[e] === row);
      if (found >= 0) set({ edge: found });
    }

    /** @type {(node: number) => void} Choose the next edge that arrives here. */
    function pickNode(node) {
      const into = range(dst.length).filter((e) => dst[e] === node);
      set({ edge: into.find((e) => node === i && e > edge) ?? into[0] ?? edge });
    }

    /** @type {(numbers: number[], done: number) => number[][]} The first `done` edges' numbers. */
    function sparse(numbers, done) {
      const cells = names.map(() => names.map(() => Number.NaN));
      for (const e of range(done)) cells[dst[e]][src[e]] = numbers[e];
      return cells;
    }

    const outSoFar = data.out.map((values, node) =>
      dst.lastIndexOf(node) <= edge ? values : values.map(() => Number.NaN),
    );
    /** @type {[string, number[][], number][]} Each is a title, a matrix, and the row in use. */
    const shown = /** @type {[string, number[][], number][][]} */ ([
      [
        ["q", data.q, i],
        ["k", data.k, j],
        ["scores so far", sparse(data.scores, edge + 1), i],
      ],
      [
        ["scores", sparse(data.scores, src.length), i],
        ["weights so far", sparse(data.weights, edge + 1), i],
      ],
      [
        ["weights", sparse(data.weights, src.length), i],
        ["v", data.v, j],
        ["out so far", outSoFar, i],
      ],
    ])[operation];
    const [left, right] = split(width, [0.34, 0.66], 270);
    const cell = Math.min(40, (Math.min(right, 2 * width - 100) - 150) / (2 * names.length));
    const tables = shown.map(([title, matrix, used]) => {
      const onEdges = matrix[0].length === names.length;
      const size = Math.min(34 + Math.max(cell, 36) * matrix[0].length, width);
      const top = largest(matrix.map((values) => values.map((value) => value || 0))) || 1;
      const view = matrixView(matrix, {
        label: title,
        width: size,
        names,
        amount: (value) => (0.7 * value) / top,
        text: (value) => fixed(value, Number.isInteger(value) ? 0 : 2),
        row: used,
        cursor: onEdges ? [i, j] : null,
        onpick: onEdges ? pickCell : undefined,
      });
      return panel(title, size, view);
    });
    const graph = graphView(data.drawing, {
      label: "The edges",
      width: left,
      ring: (node) => node === i && QUERY,
      arrows: src.map((from, e) => ({
        from,
        to: dst[e],
        width: e === edge ? 4 : 1.5,
        colour: e === edge || (operation > 0 && dst[e] === i) ? KEY : GREY,
        onpick: () => set({ edge: e }),
      })),
      onpick: pickNode,
    });
    const result = operation ? data.weights[edge] : data.scores[edge];
    return [
      row(
        choice("operation", OPERATIONS, operation, (operation) => set({ operation })),
        button("Next step", advance),
        player(advance, 1300),
        stat("edge", edge, `${edge}: ${names[j]} → ${names[i]}`),
        stat(operation ? "its weight" : "its score", result, fixed(result)),
      ),
      panels(panel("Click an arrow, or the atom at its tip", left, graph), tables),
      formula(inNumbers(data, operation, edge)),
      caption("A grey cell holds nothing: it has no edge, or its turn has not come."),
    ];
  },
);
