// A question. Each answer, right or wrong, is explained.

import { button } from "./controls.js";
import { h } from "./dom.js";
import { explorable } from "./explorable.js";

/** @typedef {{ question: string, options: string[][], right: number }} Data */

/** @param {string} text What stands between backticks is code. */
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

export default explorable(
  (/** @type {Data} */ _) => ({ tried: /** @type {number[]} */ ([]) }),
  ({ data, state, set, tell }) => {
    const options = data.options.map(([text, why], place) => {
      const letter = String.fromCharCode(65 + place);
      const right = place === data.right;
      const tried = state.tried.includes(place);
      const answer = () => {
        set({ tried: [...state.tried, place] });
        tell({ choice: place });
      };
      const verdict = h("b", {}, right ? `${letter} is right. ` : `Not ${letter}. `);
      return h(
        "div",
        { class: "gt-option", "data-right": tried && String(right) },
        button([h("b", {}, `${letter}. `), prose(text)], answer),
        h("p", { role: "status" }, tried && [verdict, prose(why)]),
      );
    });
    return [h("p", {}, h("b", {}, prose(data.question))), options];
  },
  { plain: true },
);
