// Edits to a drawing. Each gives a new drawing, and leaves the old one as it was.

import { button } from "./controls.js";
import { boxAround, distances, nameOf } from "./graphs.js";
import { range } from "./numbers.js";

/** @import { Drawing } from "./graphs.js" */

const CLEARANCE = 0.85; // between two nodes' centres

/** @type {(drawing: Drawing) => Drawing} It gets a margin to draw in. */
export const withRoom = (drawing) => ({ ...drawing, room: boxAround(drawing.xy, 1.25) });

/** @type {(edge: number[], u: number, v: number) => boolean} */
const joins = ([a, b], u, v) => (a === u && b === v) || (a === v && b === u);

/** @type {(drawing: Drawing, u: number, v: number) => number} The lines between two nodes. */
export const orderOf = (drawing, u, v) => drawing.edges.find((e) => joins(e, u, v))?.[2] ?? 0;

/** @type {(drawing: Drawing, u: number, v: number, order: number) => Drawing} 0 removes it. */
export function withEdge(drawing, u, v, order) {
  const others = drawing.edges.filter((edge) => !joins(edge, u, v));
  const added = order ? [[Math.min(u, v), Math.max(u, v), order]] : [];
  return { ...drawing, edges: [...others, ...added] };
}

/** @type {(drawing: Drawing, u: number, v: number) => Drawing} */
export const toggled = (drawing, u, v) => withEdge(drawing, u, v, orderOf(drawing, u, v) ? 0 : 1);

/** @type {(drawing: Drawing, symbol: string, place: number[], parent: number | null) => Drawing} */
export function withNode(drawing, symbol, place, parent) {
  const grown = { ...drawing, xy: [...drawing.xy, place], symbols: [...drawing.symbols, symbol] };
  return parent === null ? grown : withEdge(grown, parent, drawing.xy.length, 1);
}

/** @type {(drawing: Drawing, node: number) => Drawing} The later nodes move down by one. */
export function withoutNode(drawing, node) {
  const renumber = (/** @type {number} */ i) => (i > node ? i - 1 : i);
  return {
    ...drawing,
    xy: drawing.xy.filter((_, i) => i !== node),
    symbols: drawing.symbols.filter((_, i) => i !== node),
    edges: drawing.edges
      .filter(([u, v]) => u !== node && v !== node)
      .map(([u, v, order]) => [renumber(u), renumber(v), order]),
  };
}

/** @type {(drawing: Drawing, place: number[]) => number[]} */
const gapsTo = (drawing, [x, y]) => drawing.xy.map(([a, b]) => Math.hypot(a - x, b - y));

/**
 * The least crowded place that is as near to `centre` as there is room.
 * @param {Drawing} drawing
 * @param {number[]} centre
 */
export function freePlace(drawing, [x, y]) {
  const crowding = (/** @type {number[]} */ place) =>
    gapsTo(drawing, place).reduce((total, gap) => total + gap ** -4, 0);
  for (let far = 1; ; far += 0.25) {
    const around = range(24).map((i) => (i * Math.PI) / 12);
    const [best] = around
      .map((angle) => [x + far * Math.cos(angle), y + far * Math.sin(angle)])
      .filter((place) => Math.min(...gapsTo(drawing, place)) >= CLEARANCE)
      .sort((a, b) => crowding(a) - crowding(b));
    if (best) return best;
  }
}

/**
 * Pull a molecule back into shape after a ring was closed: bonds of length 1, at about 120°.
 * @param {Drawing} drawing
 * @returns {Drawing}
 */
export function relaxed(drawing) {
  const apart = distances(drawing);
  const xy = drawing.xy.map((place) => [...place]);
  const pairs = range(xy.length).flatMap((i) => range(i).map((j) => [i, j]));
  for (let round = 0; round < 150; round++) {
    for (const [i, j] of pairs) {
      const [dx, dy] = [xy[j][0] - xy[i][0], xy[j][1] - xy[i][1]];
      const gap = Math.hypot(dx, dy) || 0.01;
      const bonded = apart[i][j] === 1;
      const wanted = bonded ? 1 : Math.max(gap, Math.sqrt(3));
      const firmness = bonded || gap < CLEARANCE + 0.1 ? 0.4 : 0.06;
      const pull = (firmness * (gap - wanted)) / gap;
      xy[i] = [xy[i][0] + pull * dx, xy[i][1] + pull * dy];
      xy[j] = [xy[j][0] - pull * dx, xy[j][1] - pull * dy];
    }
  }
  return { ...drawing, xy };
}

/** @typedef {{ drawing: Drawing, chosen: number | null, refused: string }} Editing */

/**
 * Free drawing: two clicks join or part two nodes, and a click on the background adds a node.
 * @param {Editing} state
 * @param {(change: Partial<Editing>) => void} set
 * @param {number} most Nodes.
 */
export function editor({ drawing, chosen }, set, most) {
  const edit = (/** @type {Drawing} */ next) => set({ drawing: next, chosen: null, refused: "" });

  /** @param {number[]} place */
  function add(place) {
    if (drawing.xy.length >= most) return set({ refused: `There is room for ${most} nodes.` });
    const crowded = Math.min(...gapsTo(drawing, place)) < CLEARANCE;
    const symbol = drawing.symbols[0] && "C";
    edit(withNode(drawing, symbol, crowded ? freePlace(drawing, place) : place, chosen));
  }

  function remove() {
    if (chosen === null) set({ refused: "Click the node first." });
    else if (drawing.xy.length === 1) set({ refused: "A graph needs at least one node." });
    else edit(withoutNode(drawing, chosen));
  }

  return {
    handlers: {
      onblank: add,
      onedge: (/** @type {number} */ u, /** @type {number} */ v) => edit(toggled(drawing, u, v)),
      /** @param {number} node */
      onpick(node) {
        if (chosen === null || chosen === node)
          set({ chosen: chosen === node ? null : node, refused: "" });
        else edit(toggled(drawing, chosen, node));
      },
    },
    buttons: [
      button("Add a node", () => add(drawing.xy[chosen ?? drawing.xy.length - 1])),
      button("Remove the node", remove),
    ],
    help:
      chosen === null
        ? "Click two nodes to add or remove their edge. Click the background to add a node."
        : `Now click another node, to join it to ${nameOf(drawing, chosen)} or part them, or the background for a new neighbour.`,
  };
}
