// A model's attention on a molecule: one head at large, and a chooser that shows them all.

import { button } from "../../widgets/js/controls.js";
import { h } from "../../widgets/js/dom.js";
import { fixed, range } from "../../widgets/js/numbers.js";
import { BAD, css, KEY, shade } from "../../widgets/js/theme.js";

/** @typedef {{ src: number[], dst: number[], weights: number[][][] }} Attention By layer, head, edge. */
/** @typedef {{ layer: number, head: number }} Head */

/** @type {(attention: Attention, node: number) => number[]} */
export const edgesInto = ({ dst }, node) => range(dst.length).filter((e) => dst[e] === node);

/**
 * Options for `graphView`. A disc shows the weight that its atom keeps for itself, and an arrow in
 * the weight that it gives to a neighbour. With a `query`, only that atom's weights are shown.
 * @param {Attention} attention
 * @param {Head} chosen
 * @param {number | null} query
 */
export function attentionMarks(attention, { layer, head }, query) {
  const { src, dst } = attention;
  const weights = attention.weights[layer][head];
  const shown = query === null ? range(src.length) : edgesInto(attention, query);
  const on = (/** @type {number} */ node) =>
    weights[shown.find((e) => src[e] === node && dst[e] === (query ?? node)) ?? -1] ?? 0;
  const strong = shown.filter((e) => weights[e] >= (query === null ? 0.15 : 0.005));
  return {
    value: on,
    amount: on,
    text: (/** @type {number} */ node) => (query !== null && on(node) ? fixed(on(node)) : ""),
    arrows: strong.map((e) => ({
      from: src[e],
      to: dst[e],
      width: 0.6 + 4.5 * weights[e],
      colour: KEY,
    })),
  };
}

/**
 * A button for each layer and head, with a bar for each of the query's weights.
 * @param {Attention} attention
 * @param {Head} chosen
 * @param {number} query
 * @param {string[]} names
 * @param {(head: Head) => void} choose
 * @param {Attention} [earlier] On the same atoms. Its weights are marked across the bars.
 */
export function headChooser(attention, chosen, query, names, choose, earlier) {
  const edges = edgesInto(attention, query);
  const [width, height] = [48, 30];
  const across = width / edges.length;
  const rows = attention.weights.map((heads, layer) => {
    const cells = heads.map((weights, head) => {
      const bars = edges.map((e, place) => {
        const tall = 1 + (height - 1) * weights[e];
        const box = { x: place * across + 1, y: height - tall, width: across - 2, height: tall };
        const bar = h("rect", { ...box, fill: css(shade(0.45 + 0.55 * weights[e])) });
        if (!earlier) return bar;
        const was = edgesInto(earlier, query).find((old) => earlier.src[old] === attention.src[e]);
        if (was === undefined) return bar;
        const y = (height - 1) * (1 - earlier.weights[layer][head][was]);
        const style = `stroke: ${BAD}; stroke-width: 2`;
        return [bar, h("path", { d: `M${box.x} ${y}h${box.width}`, style })];
      });
      const pressed = layer === chosen.layer && head === chosen.head;
      const props = {
        class: "gt-thumb",
        "aria-label": `layer ${layer + 1}, head ${head + 1}`,
        "aria-pressed": String(pressed),
      };
      return h(
        "td",
        {},
        button(h("svg", { width, height }, bars), () => choose({ layer, head }), props),
      );
    });
    return h("tr", {}, h("th", {}, `layer ${layer + 1}`), cells);
  });
  const heads = attention.weights[0].map((_, head) => h("th", {}, `head ${head + 1}`));
  const order = edges.map((e) => (attention.src[e] === query ? "itself" : names[attention.src[e]]));
  return [
    h("table", { class: "gt-thumbs" }, h("tbody", {}, h("tr", {}, h("th", {}), heads), rows)),
    h(
      "p",
      { class: "gt-caption" },
      `From left to right, the bars are ${names[query]}'s weights on: ${order.join(", ")}.`,
      earlier && " A line marks each one's height before the last edit.",
    ),
  ];
}
