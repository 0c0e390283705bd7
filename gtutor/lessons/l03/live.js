// Edit a molecule under a trained graph transformer that runs in this page.

import { chart } from "../../widgets/js/chart.js";
import {
  button,
  caption,
  choice,
  colourBar,
  formula,
  goal,
  joined,
  panel,
  panels,
  refusal,
  row,
  smallPrint,
  split,
  stat,
  term,
} from "../../widgets/js/controls.js";
import {
  freePlace,
  orderOf,
  relaxed,
  withEdge,
  withNode,
  withoutNode,
} from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { boxAround, distances, namesOf } from "../../widgets/js/graphs.js";
import { counted, fixed, remembered } from "../../widgets/js/numbers.js";
import { GREY, INK, KEY, QUERY } from "../../widgets/js/theme.js";
import { attentionMarks, edgesInto, headChooser } from "./heads.js";
import { forward, hydrogens } from "./transformer.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Model } from "./transformer.js" */
/** @typedef {{ model: Model, names: string[], drawings: Drawing[], about: string, mostAtoms: number }} Data */

const RISE = 1.5; // the goal, in logP
const EDITS = 2; // and the edits that it may take

const runner = remembered((/** @type {Model} */ model) =>
  remembered((/** @type {Drawing} */ molecule) => forward(model, molecule)),
);

/** @type {(data: Data, molecule: Drawing) => string} Why it cannot exist, or "". */
function objection({ model, mostAtoms }, molecule) {
  if (molecule.xy.length === 0) return "A molecule needs at least one atom.";
  if (molecule.xy.length > mostAtoms) return `The model has seen at most ${mostAtoms} atoms.`;
  const left = hydrogens(model, molecule);
  const atom = left.findIndex((count) => count < 0);
  if (atom >= 0) {
    const symbol = molecule.symbols[atom];
    const most = model.valences[symbol];
    return `${symbol} forms only ${counted(most, "bond")} here, and atom ${atom} would have ${most - left[atom]}. A double bond counts as two.`;
  }
  return distances(molecule)[0].includes(Infinity) ? "That would cut the molecule in two." : "";
}

/** @type {(data: Data, place: number) => { start: number, history: Drawing[], atom: number, joining: boolean, refused: string }} */
function startingFrom({ drawings }, place) {
  const first = { ...drawings[place], room: boxAround(drawings[place].xy, 1.1) };
  return {
    start: place,
    history: [first],
    atom: 0,
    joining: false,
    refused: "",
  };
}

export default explorable(
  (/** @type {Data} */ data) => ({
    ...startingFrom(data, 0),
    layer: 0,
    head: 0,
    hovered: /** @type {number | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const { history, layer, head } = state;
    const molecule = history[history.length - 1];
    const names = namesOf(molecule);
    const atom = Math.min(state.atom, names.length - 1);
    const run = runner(data.model);
    const result = run(molecule);
    const trail = history.map((each) => run(each).prediction);
    const previous = history.at(-2);
    // Removing an atom renumbers the others, which leaves nothing to compare them with.
    const before = previous && previous.xy.length <= names.length ? run(previous) : undefined;
    const elements = Object.keys(data.model.valences);

    /** @param {Drawing} next */
    function edit(next) {
      const refused = objection(data, next);
      set({ refused, joining: false, history: refused ? history : [...history, next] });
    }

    /** @type {(u: number, v: number) => void} One more line; after the last that fits, fewer. */
    function cycleBond(u, v) {
      const order = orderOf(molecule, u, v);
      if (order === 0) return edit(relaxed(withEdge(molecule, u, v, 1)));
      const tries = [order + 1, order > 1 ? 1 : 0]
        .filter((next) => next <= 3)
        .map((next) => withEdge(molecule, u, v, next));
      edit(tries.find((next) => !objection(data, next)) ?? tries[0]);
    }

    const change = (/** @type {number} */ element) =>
      elements[element] !== molecule.symbols[atom] &&
      edit({
        ...molecule,
        symbols: molecule.symbols.map((old, i) => (i === atom ? elements[element] : old)),
      });
    const attach = (/** @type {number} */ element) =>
      edit(withNode(molecule, elements[element], freePlace(molecule, molecule.xy[atom]), atom));

    const [left, right] = split(width, [0.6, 0.4], 250);
    const graph = graphView(molecule, {
      label: "The molecule, with the chosen atom's attention",
      width: left,
      height: width < 500 ? 190 : 340, // on a phone, the prediction must stay in sight
      steady: true,
      namesFirst: true,
      ...attentionMarks(result, state, atom),
      ring: (i) => (i === atom ? QUERY : i === state.hovered && INK),
      onhover: (hovered) => set({ hovered }),
      onpick: (i) =>
        state.joining && i !== atom
          ? cycleBond(atom, i)
          : set({ atom: i, joining: false, refused: "" }),
      onedge: cycleBond,
    });

    const axis = {
      label: "",
      low: Math.floor(Math.min(...trail)) - 1,
      high: Math.ceil(Math.max(...trail)) + 1,
    };
    const edits = chart(
      right,
      125,
      { label: "edits", low: 0, high: Math.max(6, trail.length - 1) },
      { ...axis, label: "logP", ticks: [axis.low, axis.high] },
    );
    const dots = trail.map((value, i) =>
      edits.point(i, value, i === trail.length - 1 ? KEY : GREY),
    );
    const record = edits.draw(
      "The prediction after each edit",
      edits.line(
        trail.map((value, i) => [i, value]),
        GREY,
      ),
      dots,
    );

    const into = edgesInto(result, atom);
    const lit = into.find((e) => result.src[e] === state.hovered) ?? into[0];
    const exp = (/** @type {number} */ e) =>
      term(`exp(${fixed(result.scores[layer][head][e])})`, e === lit);
    const moved = result.prediction - trail[Math.max(0, trail.length - 2)];
    const shares = result.shares.map((share, i) => {
      const change = before ? share - (before.shares[i] ?? 0) : 0;
      const moves = Math.abs(change) >= 0.05;
      const note = moves ? ` (${change > 0 ? "up" : "down"} ${fixed(Math.abs(change))})` : "";
      return term(`${names[i]}: ${fixed(share)}${note}`, moves, { "data-share": share });
    });
    return [
      goal(
        `Make it oilier: raise the predicted logP from ${fixed(trail[0])} to ${fixed(trail[0] + RISE)} in ${EDITS} edits.`,
        trail.slice(0, EDITS + 1).some((value) => value >= trail[0] + RISE),
      ),
      row(
        stat("predicted logP", result.prediction, fixed(result.prediction), KEY),
        stat("by the last edit", moved, (moved > 0 ? "+" : "") + fixed(moved)),
        choice("start from", data.names, state.start, (place) => set(startingFrom(data, place))),
      ),
      panels(
        panel(
          `What ${names[atom]} attends to in layer ${layer + 1}, head ${head + 1}`,
          left,
          graph,
          colourBar("weight 0", "1"),
          caption(
            state.joining ? "Now click the other atom." : "Click an atom, or a bond to change it.",
          ),
          choice("make it", elements, elements.indexOf(molecule.symbols[atom]), change),
          choice("attach", elements, -1, attach),
          row(
            button("Bond it to…", () => set({ joining: !state.joining }), {
              "aria-pressed": String(state.joining),
            }),
            button("Remove it", () => edit(withoutNode(molecule, atom))),
            button("Undo", () =>
              set({ history: history.slice(0, Math.max(1, history.length - 1)), refused: "" }),
            ),
          ),
          refusal(state.refused),
        ),
        panel(
          `${names[atom]} in every head: click one`,
          right,
          headChooser(result, state, atom, names, set, before),
          record,
        ),
      ),
      smallPrint(
        "After the last layer, the atoms' vectors are added up, and a small network turns the sum into one number. A share that the last edit changed is marked.",
      ),
      formula("Each atom's share: ", joined(shares, " + "), ` = ${fixed(result.prediction)}`),
      formula(
        `${names[atom]}'s weight on ${names[result.src[lit]]} = `,
        exp(lit),
        " / (",
        joined(into.map(exp), " + "),
        `) = ${fixed(result.weights[layer][head][lit])}`,
      ),
      smallPrint(data.about),
    ];
  },
);
