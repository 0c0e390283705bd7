// Type a molecule, and see what the model makes of it. Reading a SMILES needs RDKit, in Python.

import {
  button,
  choice,
  colourBar,
  formula,
  panel,
  panels,
  refusal,
  row,
  split,
} from "../../widgets/js/controls.js";
import { h } from "../../widgets/js/dom.js";
import { explorable } from "../../widgets/js/explorable.js";
import { nameOf } from "../../widgets/js/graphs.js";
import { brief } from "../../widgets/js/numbers.js";
import { skeleton } from "../../widgets/js/skeleton.js";
import { INK } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @typedef {{ text: string, title: string, drawing: Drawing, panels: Record<string, number[]> }} Explained */
/** @typedef {{ text: string, refused: string }} Refused */
/** @typedef {{ examples: Record<string, Explained | Refused> }} Data */

export default explorable(
  (/** @type {Data} */ { examples }) => {
    const [shown] = Object.values(examples);
    return { shown, typed: shown.text, atom: 0 };
  },
  ({ data, state, set, width, ask }) => {
    const { shown, atom } = state;
    const examples = Object.values(data.examples);
    const show = (/** @type {Explained | Refused} */ shown) => set({ shown, atom: 0 });
    const submit = () => ask({ text: state.typed }, show);
    const box = h("input", {
      type: "text",
      "aria-label": "SMILES",
      spellcheck: "false",
      autocapitalize: "off",
      value: state.typed,
      oninput: (/** @type {{ target: HTMLInputElement }} */ event) =>
        set({ typed: event.target.value }),
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (event.key === "Enter") submit();
      },
    });
    const controls = [
      row(box, button("Explain it", submit)),
      choice("or try", Object.keys(data.examples), examples.indexOf(shown), (place) => {
        set({ typed: examples[place].text });
        show(examples[place]);
      }),
    ];
    if ("refused" in shown) return [controls, refusal(shown.refused)];

    const entries = Object.entries(shown.panels);
    const [side] = split(
      width,
      entries.map(() => 1 / entries.length),
      320,
    );
    const pictures = entries.map(([label, values]) => {
      const top = Math.max(...values.map(Math.abs)) || 1;
      const from = values.some((value) => value < 0) ? -1 : 0;
      const view = skeleton(shown.drawing, {
        label,
        width: side,
        value: (i) => values[i],
        amount: (i) => values[i] / top,
        ring: (i) => i === atom && INK,
        onhover: (i) => i !== null && set({ atom: i }),
      });
      return panel(label, side, view, colourBar(brief(from * top), brief(top), from, 1));
    });
    const numbers = entries.map(([label, values]) => `${label} ${brief(values[atom])}`);
    return [
      controls,
      formula(h("b", {}, shown.title), ` for ${shown.text}`),
      panels(pictures),
      formula(`${nameOf(shown.drawing, atom)}: ${numbers.join("; ")}.`),
    ];
  },
);
