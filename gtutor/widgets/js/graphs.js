// Graphs as the page holds them, and distances in them.

import { range, remembered } from "./numbers.js";

/**
 * An undirected graph with a place for each node, as `payload.drawing` makes it.
 * @typedef {object} Drawing
 * @property {number[][]} xy An edge is about 1 long.
 * @property {string[]} symbols An element for each atom, or "" for a plain node.
 * @property {number[][]} edges Each is [node, node, number of lines].
 * @property {number} radius
 * @property {number[]} [room] The area to show at least: left, bottom, right, top.
 */

/** @type {(drawing: Drawing, node: number) => string} */
export const nameOf = (drawing, node) => `${drawing.symbols[node]}${node}`;

/** @param {Drawing} drawing */
export const namesOf = (drawing) => drawing.xy.map((_, node) => nameOf(drawing, node));

/** Each node's neighbours, in ascending order. */
export const neighbours = remembered((/** @type {Drawing} */ drawing) => {
  const lists = drawing.xy.map(() => /** @type {number[]} */ ([]));
  for (const [u, v] of drawing.edges) {
    lists[u].push(v);
    lists[v].push(u);
  }
  return lists.map((list) => list.sort((a, b) => a - b));
});

/** @param {Drawing} drawing */
export function adjacency(drawing) {
  const lists = neighbours(drawing);
  return lists.map((list) => range(lists.length).map((j) => Number(list.includes(j))));
}

/** The length of the shortest path between each two nodes, or Infinity. */
export const distances = remembered((/** @type {Drawing} */ drawing) => {
  const lists = neighbours(drawing);
  return lists.map((_, start) => {
    const found = lists.map((_, node) => (node === start ? 0 : Infinity));
    const queue = [start];
    for (const node of queue) {
      for (const next of lists[node].filter((other) => found[other] === Infinity)) {
        found[next] = found[node] + 1;
        queue.push(next);
      }
    }
    return found;
  });
});

/**
 * The nodes of a shortest path, with both ends. It is empty if there is none.
 * @param {Drawing} drawing
 * @param {number} from
 * @param {number} to
 */
export function shortestPath(drawing, from, to) {
  const left = distances(drawing)[to];
  const path = left[from] === Infinity ? [] : [from];
  for (const node of path) {
    const next = neighbours(drawing)[node].find((other) => left[other] < left[node]);
    if (next !== undefined) path.push(next);
  }
  return path;
}

/**
 * The box around some points: left, bottom, right, top.
 * @param {number[][]} points
 * @param {number} margin
 */
export function boxAround(points, margin) {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  const low = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  return [...low, Math.max(...xs) + margin, Math.max(...ys) + margin];
}
