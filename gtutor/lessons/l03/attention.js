// Browse a trained model's layers and heads on a molecule.

import {
  caption,
  choice,
  colourBar,
  formula,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { namesOf } from "../../widgets/js/graphs.js";
import { fixed } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";
import { attentionMarks, edgesInto, headChooser } from "./heads.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Attention } from "./heads.js" */
/** @typedef {Attention & { name: string, drawing: Drawing, chance: number }} Molecule */
/** @typedef {{ dataset: string, molecules: Molecule[] }} Data */

export default explorable(
  (/** @type {Data} */ _) => ({
    molecule: 0,
    layer: 0,
    head: 0,
    pinned: /** @type {number | null} */ (null),
    hovered: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const molecule = data.molecules[state.molecule];
    const names = namesOf(molecule.drawing);
    const isolated = state.hovered ?? state.pinned;
    const query = isolated ?? Math.min(1, names.length - 1);
    const weights = molecule.weights[state.layer][state.head];
    const [left, right] = split(width, [0.64, 0.36], 300);
    const graph = graphView(molecule.drawing, {
      label: "One head's attention",
      width: left,
      height: 380,
      ...attentionMarks(molecule, state, isolated),
      ring: (i) => i === isolated && QUERY,
      onhover: (hovered) => set({ hovered }),
      onpick: (i) => set({ pinned: i === state.pinned ? null : i }),
    });
    const parts = edgesInto(molecule, query).map(
      (e) =>
        `${fixed(weights[e])} from ${molecule.src[e] === query ? "itself" : names[molecule.src[e]]}`,
    );
    const choose = (/** @type {number} */ molecule) =>
      set({ molecule, pinned: null, hovered: null });
    return [
      row(
        choice(
          "molecule",
          data.molecules.map(({ name }) => name),
          state.molecule,
          choose,
        ),
        stat("predicted active", molecule.chance, `${fixed(100 * molecule.chance, 1)}%`),
      ),
      panels(
        panel(
          `Layer ${state.layer + 1}, head ${state.head + 1}, trained on ${data.dataset}`,
          left,
          graph,
          colourBar("weight 0", "1"),
        ),
        panel(
          `${names[query]} in every head: click one`,
          right,
          headChooser(molecule, state, query, names, set),
        ),
      ),
      formula(`${names[query]} takes ${parts.join(", ")}.`),
      caption(
        "Point at an atom to see its weights alone, and click to keep it. Otherwise each disc shows an atom's weight on itself, and each arrow into it a weight of 0.15 or more.",
      ),
    ];
  },
);
