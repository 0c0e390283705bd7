// A bias beside its nearest matrix of low rank.

import {
  choice,
  colourBar,
  formula,
  panel,
  panels,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { matrixView } from "../../widgets/js/matrix_view.js";
import { fixed, largest, unpack } from "../../widgets/js/numbers.js";

/** @import { Floats, Levels } from "../../widgets/js/numbers.js" */
/** @typedef {{ name: string, exact: Floats, ranks: number[], errors: Levels[] }} Bias */
/** @typedef {{ biases: Bias[] }} Data */

const LARGE_ERROR = 3; // gets the strongest colour

export default explorable(
  (/** @type {Data} */ _) => ({ bias: 0, rank: 2, cell: [0, 0] }),
  ({ data, state, set, width }) => {
    const bias = data.biases[state.bias];
    const rank = Math.min(state.rank, bias.ranks.length - 1);
    const exact = unpack(bias.exact);
    const errors = unpack(bias.errors[rank]);
    const estimate = exact.map((line, i) => line.map((value, j) => value + errors[i][j]));
    const side = Math.min(split(width, [1 / 3, 1 / 3, 1 / 3], 180)[0], 300);
    const [i, j] = state.cell;

    /** @type {(title: string, matrix: number[][], top: number) => import("../../widgets/js/dom.js").Tag} */
    function heatMap(title, matrix, top) {
      const view = matrixView(matrix, {
        label: title,
        width: side,
        amount: (value) => value / top,
        cursor: state.cell,
        onhover: (i, j) => set({ cell: [i, j] }),
      });
      return panel(title, side, view, colourBar(fixed(-top, 0), fixed(top, 0), -1, 1));
    }

    return [
      row(
        choice(
          "bias",
          data.biases.map(({ name }) => name),
          state.bias,
          (bias) => set({ bias, cell: [0, 0] }),
        ),
        slider("rank", bias.ranks, rank, (rank) => set({ rank })),
        stat("worst error", largest(errors), fixed(largest(errors))),
      ),
      panels(
        heatMap("Exact bias", exact, largest(exact)),
        heatMap(`At rank ${bias.ranks[rank]}`, estimate, largest(exact)),
        heatMap("Error", errors, LARGE_ERROR),
      ),
      formula(
        `Nodes ${i} and ${j}: the bias is ${fixed(exact[i][j], 1)} and its estimate ${fixed(estimate[i][j], 1)}, `,
        `which multiplies their weight by exp(${fixed(errors[i][j], 1)}) ≈ ${fixed(Math.exp(errors[i][j]), 1)}.`,
      ),
    ];
  },
);
