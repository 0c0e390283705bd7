// The map of the field, filtered by encoding, attention pattern and cost.

import { caption, choice, goal, row, stat } from "../../widgets/js/controls.js";
import { h } from "../../widgets/js/dom.js";
import { explorable } from "../../widgets/js/explorable.js";
import { theme } from "../../widgets/js/theme.js";

/** @typedef {{ name: string, year: number, encodings: string[], pattern: string, cost: string, ours: string, idea: string }} Model */
/** @typedef {{ models: Model[], encodings: string[], patterns: string[], costs: string[] }} Data */

const ANY = "any";
const WHOLE = { style: "white-space: nowrap" };
const SCROLLING = {
  role: "region",
  tabindex: 0,
  "aria-label": "the models",
};
const LEFT = { style: "text-align: left" };

/** @param {Model} model */
function entry({ name, year, encodings, pattern, cost, ours, idea }) {
  const facts = `Attends to ${pattern}. Structure from ${encodings.join(", ")}.`;
  const here = ours && [" In gtutor: ", h("code", {}, ours), "."];
  return h(
    "tr",
    { "data-model": name },
    h("th", { scope: "row" }, h("b", WHOLE, name), caption(year)),
    h("td", LEFT, idea, caption(facts, here)),
    h("td", WHOLE, cost),
  );
}

export default explorable(
  (/** @type {Data} */ _) => ({ encoding: ANY, pattern: ANY, cost: ANY }),
  ({ data, state, set }) => {
    /** @type {(label: string, key: keyof typeof state, options: string[]) => import("../../widgets/js/dom.js").Tag} */
    const filter = (label, key, options) => {
      const all = [ANY, ...options];
      return choice(label, all, all.indexOf(state[key]), (place) => set({ [key]: all[place] }));
    };
    const shown = data.models.filter(
      (model) =>
        [ANY, ...model.encodings].includes(state.encoding) &&
        [ANY, model.pattern].includes(state.pattern) &&
        [ANY, model.cost].includes(state.cost),
    );
    const heads = [h("th", {}, "model"), h("th", LEFT, "its idea"), h("th", WHOLE, "cost")];
    const table = h(
      "table",
      {},
      h("thead", {}, h("tr", {}, heads)),
      h("tbody", {}, shown.map(entry)),
    );
    const empty = shown.length === 0 && state.cost === ANY;
    return [
      goal("Find an encoding and a pattern that no model here combines, at any cost.", empty),
      filter("structure from", "encoding", data.encodings),
      filter("a node attends to", "pattern", data.patterns),
      filter("a layer costs", "cost", data.costs),
      row(stat("models", shown.length)),
      shown.length === 0
        ? caption("None on this map. Is there a reason, or is it an idea for lesson 12?")
        : h(
            "div",
            { ...SCROLLING, style: `max-height: ${460 * theme.squeeze}px; overflow-y: auto` },
            table,
          ),
    ];
  },
);
