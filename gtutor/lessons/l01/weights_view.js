// One query's weights on a molecule, beside the whole matrix of weights.

import { graphView } from "../../widgets/js/graph_view.js";
import { namesOf } from "../../widgets/js/graphs.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { fixed, sum } from "../../widgets/js/numbers.js";
import { BAD, INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ drawing: Drawing, adjacency: number[][] }} Molecule */
/** @typedef {{ query: number, key: number | null }} Cursor */

/** @type {(molecule: Molecule, weights: number[][], query: number) => number} */
export const leakOf = ({ adjacency }, weights, query) =>
  sum(weights[query].filter((_, j) => !adjacency[query][j]));

/** @type {(molecule: Molecule, weights: number[][], at: Cursor, set: (at: Partial<Cursor>) => void, width: number) => import("../../widgets/js/dom.js").Tag} */
export function weightsOnGraph({ drawing, adjacency }, weights, { query, key }, set, width) {
  const row = weights[query];
  const arrows = row.map((weight, from) => {
    const colour = adjacency[query][from] ? KEY : BAD;
    return { from, to: query, width: 0.8 + 6 * weight, colour };
  });
  return graphView(drawing, {
    label: "The query's weight on each atom",
    width,
    value: (j) => row[j],
    text: (j) => fixed(row[j]),
    amount: (j) => row[j],
    ring: (j) => (j === query ? QUERY : j === key && INK),
    arrows: arrows.filter(({ from }) => row[from] > 0.005),
    onhover: (key) => set({ key }),
    onpick: (query) => set({ query }),
  });
}

/** @type {typeof weightsOnGraph} */
export function weightsAsMatrix({ drawing }, weights, { query, key }, set, width) {
  return matrixView(weights, {
    label: "weights",
    width,
    names: namesOf(drawing),
    text: (weight) => (weight ? fixed(weight) : "0"),
    row: query,
    cursor: [query, key ?? query],
    onhover: (query, key) => set({ query, key }),
  });
}
