// Step through colour refinement on two graphs that can be edited.

import {
  caption,
  choice,
  formula,
  goal,
  panel,
  panels,
  refusal,
  row,
  slider,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { editor, withRoom } from "../../widgets/js/editing.js";
import { explorable } from "../../widgets/js/explorable.js";
import { graphView } from "../../widgets/js/graph_view.js";
import { distances } from "../../widgets/js/graphs.js";
import { fixed, range } from "../../widgets/js/numbers.js";
import { QUERY } from "../../widgets/js/theme.js";

/** @import { Drawing } from "../../widgets/js/graphs.js" */
/** @import { Editing } from "../../widgets/js/editing.js" */
/** @typedef {{ left: Drawing, right: Drawing }} Data */

const MOST_NODES = 10;
const ROUNDS = 2 * MOST_NODES; // by then no colour can split any further
const RULES = ["all nodes", "its neighbours", "all, with distances"];
const [BAG, NEIGHBOURS, DISTANCES] = range(3);

/** @param {number} colour */
const letter = (colour) => String.fromCharCode(65 + colour);

/** @type {(drawing: Drawing, colours: number[], i: number, rule: number) => string} */
function heard(drawing, colours, i, rule) {
  const apart = distances(drawing)[i];
  const others = range(colours.length).filter((j) =>
    rule === NEIGHBOURS ? apart[j] === 1 : j !== i,
  );
  const named = others.map((j) =>
    rule === DISTANCES ? `${fixed(apart[j], 0)}${letter(colours[j])}` : letter(colours[j]),
  );
  return `${letter(colours[i])} with {${named.sort().join(" ")}}`;
}

/**
 * The colours at the start and after each round, as [round][graph][node].
 * @param {Drawing[]} drawings
 * @param {number} rule
 */
function refined(drawings, rule) {
  const rounds = [drawings.map((drawing) => drawing.xy.map(() => 0))];
  for (let round = 0; round < ROUNDS; round++) {
    const texts = rounds[round].map((own, g) =>
      own.map((_, i) => heard(drawings[g], own, i, rule)),
    );
    const palette = [...new Set(texts.flat())]; // one for both graphs, so that they can be compared
    rounds.push(texts.map((own) => own.map((text) => palette.indexOf(text))));
  }
  return rounds;
}

/** @param {number[]} colours */
const bag = (colours) => colours.map(letter).sort().join("");

/** @param {number[][]} both */
const differ = ([left, right]) => bag(left) !== bag(right);

export default explorable(
  (/** @type {Data} */ { left, right }) => ({
    sides: [left, right].map(
      (drawing) =>
        /** @type {Editing} */ ({ drawing: withRoom(drawing), chosen: null, refused: "" }),
    ),
    rule: NEIGHBOURS,
    round: 1,
    pointed: [1, 0], // a graph and a node
  }),
  ({ state, set, width, player }) => {
    const { sides, rule, round } = state;
    const drawings = sides.map((side) => side.drawing);
    const byRule = [BAG, NEIGHBOURS, DISTANCES].map((each) => refined(drawings, each));
    const colours = byRule[rule][round];
    const count = 1 + Math.max(...colours.flat());
    const [half] = split(width, [0.5, 0.5]);

    const views = sides.map((side, g) => {
      const change = (/** @type {Partial<Editing>} */ news) =>
        set({ sides: sides.map((old) => (old === side ? { ...old, ...news } : old)) });
      const edit = editor(side, change, MOST_NODES);
      const graph = graphView(side.drawing, {
        label: `Graph ${g + 1}, with each node's colour as a letter, and then its number`,
        width: half,
        height: 280,
        value: (i) => colours[g][i],
        // On one line, since the nodes of a larger graph have no room for two.
        name: (i) => `${letter(colours[g][i])}${i}`,
        amount: (i) =>
          ((colours[g][i] % 2 ? -0.9 : 0.9) * (Math.floor(colours[g][i] / 2) + 1)) /
          (count / 2 + 1),
        ring: (i) => i === side.chosen && QUERY,
        onhover: (i) => i !== null && set({ pointed: [g, i] }),
        ...edit.handlers,
      });
      const title = `Graph ${g + 1} has the bag ${bag(colours[g])}`;
      return panel(
        title,
        half,
        graph,
        row(edit.buttons),
        caption(edit.help),
        refusal(side.refused),
      );
    });

    function advance() {
      set({ round: (state.round + 1) % 6 });
      return state.round < 5;
    }

    const [g, node] = [
      state.pointed[0],
      Math.min(state.pointed[1], colours[state.pointed[0]].length - 1),
    ];
    const how = round
      ? `was ${heard(drawings[g], byRule[rule][round - 1][g], node, rule)}, and so becomes`
      : "starts, like all the others, as";
    const fooled = !differ(byRule[NEIGHBOURS][ROUNDS]) && differ(byRule[DISTANCES][ROUNDS]);
    return [
      goal("Make two graphs that distances tell apart, and message passing cannot.", fooled),
      choice("a node receives from", RULES, rule, (rule) => set({ rule })),
      row(
        slider("round", range(6), round, (round) => set({ round })),
        player(advance, 900),
        stat("colours", count),
        stat("told apart", Number(differ(colours)), differ(colours) ? "yes" : "no"),
      ),
      panels(views),
      caption("Each node shows its colour's letter, and then its own number."),
      formula(`Node ${node} of graph ${g + 1} ${how} ${letter(colours[g][node])}.`),
    ];
  },
);
