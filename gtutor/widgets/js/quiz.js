// A question. Each answer, right or wrong, is explained.

import { button, refusal } from "./controls.js";
import { h } from "./dom.js";
import { explorable } from "./explorable.js";

/** @typedef {{ question: string, options: string[][], right: number }} Data */

/** @param {string} text What stands between backticks is code. */
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

const PATIENCE = 2000; // ms
const NOT_COUNTED =
  "This answer has not been counted. If no cell is running, run this cell and those above it, and answer again.";

/** A lesson's page on the site remembers the answers. In a notebook, Python does. */
const memory = () => (document.querySelector(".reading-copy") ? localStorage : undefined);

export default explorable(
  (/** @type {Data} */ { question }) => ({
    tried: /** @type {number[]} */ (JSON.parse(memory()?.getItem(question) ?? "[]")),
    counted: 0, // of the answers
    late: false,
  }),
  ({ data, state, set, ask, hasKernel }) => {
    const options = data.options.map(([text, why], place) => {
      const letter = String.fromCharCode(65 + place);
      const right = place === data.right;
      const tried = state.tried.includes(place);
      const answer = () => {
        const tried = [...state.tried, place];
        set({ tried, late: false });
        memory()?.setItem(data.question, JSON.stringify(tried));
        if (!hasKernel) return;
        setTimeout(() => set({ late: true }), PATIENCE);
        ask({ choice: place }, () => set({ counted: tried.length }));
      };
      const verdict = h("b", {}, right ? `${letter} is right. ` : `Not ${letter}. `);
      return h(
        "div",
        { class: "gt-option", "data-right": tried && String(right) },
        button([h("b", {}, `${letter}. `), prose(text)], answer),
        h("p", { role: "status" }, tried && [verdict, prose(why)]),
      );
    });
    const lost = state.late && state.counted < state.tried.length;
    return [h("p", {}, h("b", {}, prose(data.question))), options, lost && refusal(NOT_COUNTED)];
  },
  { plain: true },
);
