// A matrix as a heat map, with a cursor that follows the pointer or the arrow keys.

import { h, keys, pointerAt } from "./dom.js";
import { clamp, range } from "./numbers.js";
import { INK, inkOn, legible, QUERY, shade, theme } from "./theme.js";

/**
 * @typedef {object} Options
 * @property {string} label What it shows, for a reader who cannot see it.
 * @property {number} width At most.
 * @property {number} [height] Of all the rows together. By default, cells are square.
 * @property {(value: number) => number} [amount] A value's colour, from −1 to 1.
 * @property {(value: number) => string} [text] Written where the cells are large enough.
 * @property {string[]} [names] Of the rows, and of the columns of a square matrix.
 * @property {number | null} [row] It gets a frame.
 * @property {number[] | null} [cursor] Row and column.
 * @property {(i: number, j: number) => void} [onhover]
 * @property {(i: number, j: number) => void} [onpick]
 * @property {boolean} [onClickOnly] A pointer that only passes over it leaves the cursor alone.
 */

const LARGEST_CELL = 46; // pixels

/**
 * A pixel for each entry, stretched to the place that `style` gives it.
 * @param {number[][]} amounts From −1 to 1.
 * @param {string} style
 */
export function heatCanvas(amounts, style) {
  /** @param {HTMLCanvasElement} canvas */
  function paint(canvas) {
    const image = new ImageData(amounts[0].length, amounts.length);
    amounts.flat().forEach((amount, cell) => {
      image.data.set(shade(amount), 4 * cell);
      image.data[4 * cell + 3] = 255;
    });
    Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
  return h("canvas", { paint, style });
}

/**
 * @param {number[][]} matrix NaN is an empty cell.
 * @param {Options} options
 */
export function matrixView(matrix, options) {
  const { amount = (value) => value, text, cursor, row, onhover, onpick } = options;
  const [rows, cols] = [matrix.length, matrix[0].length];
  const size = legible(11.5);
  const room = options.height ? options.width : theme.squeeze * options.width;
  const names = (room - 32) / cols >= size ? options.names : undefined;
  const left = names ? 32 : 2;
  const across = Math.min(LARGEST_CELL, (room - left - 2) / cols);
  const down = options.height ? (theme.squeeze * options.height) / rows : across;
  const top = names && rows === cols ? (across < 28 ? 30 : 18) : 2;
  const [width, height] = [across * cols, down * rows];

  /** @type {(i: number, j: number) => [number, number]} */
  const inside = (i, j) => [clamp(Math.floor(i), 0, rows - 1), clamp(Math.floor(j), 0, cols - 1)];
  const under = (/** @type {MouseEvent} */ event) => {
    const [x, y] = pointerAt(event);
    return inside((y - top) / down, (x - left) / across);
  };
  /** @type {(i: number, j: number, count: number, colour: string) => import("./dom.js").Tag} */
  const frame = (i, j, count, colour) => {
    const place = { x: j * across, y: i * down, width: count * across, height: down };
    return h("rect", { class: "gt-frame", ...place, style: `stroke: ${colour}` });
  };
  const [i0, j0] = cursor ?? [0, 0];
  const cells = h("rect", {
    class: onhover ? "gt-cells gt-live" : "gt-cells",
    width,
    height,
    tabindex: onhover && 0,
    role: onhover ? "application" : "img",
    "aria-label": options.label,
    "data-shape": `${rows},${cols}`,
    "data-cursor": `${i0},${j0}`,
    onpointermove: (/** @type {MouseEvent} */ event) =>
      options.onClickOnly || onhover?.(...under(event)),
    onclick: (/** @type {MouseEvent} */ event) => (onpick ?? onhover)?.(...under(event)),
    onkeydown: keys(
      (right, below) => onhover?.(...inside(i0 + below, j0 + right)),
      () => (onpick ?? onhover)?.(i0, j0),
    ),
  });
  const rules = [
    ...range(rows - 1).map((i) => `M0 ${(i + 1) * down}h${width}`),
    ...range(cols - 1).map((j) => `M${(j + 1) * across} 0v${height}`),
  ];
  const numbers = matrix.map((values, i) =>
    values.map((value, j) => {
      const words = text && across >= 14 && !Number.isNaN(value) ? text(value) : "";
      if (!words || across < 0.556 * size * words.length + 3) return [];
      const fill = inkOn(shade(amount(value)));
      return h("text", { x: (j + 0.5) * across, y: (i + 0.5) * down, fill }, words);
    }),
  );
  const labels = names?.map((name, i) => {
    const x = (i + 0.5) * across;
    const turned = { transform: `translate(${x} -4) rotate(-90)`, style: "text-anchor: start" };
    return [
      h("text", { x: -4, y: (i + 0.5) * down, style: "text-anchor: end" }, name),
      rows === cols && h("text", across < 28 ? turned : { x, y: -9 }, name),
    ];
  });
  const layers = [
    h("path", { class: "gt-rules", d: across >= 10 && rules.join("") }),
    h("g", { "font-size": size }, numbers),
    h("g", { class: "gt-names" }, labels),
    typeof row === "number" && frame(row, 0, cols, QUERY),
    cursor && frame(i0, j0, 1, INK),
    cells,
  ];
  const place = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
  const whole = { width: left + width + 2, height: top + height + 2 };
  return h(
    "div",
    { class: "gt-matrix" },
    heatCanvas(
      matrix.map((values) => values.map(amount)),
      place,
    ),
    h("svg", whole, h("g", { transform: `translate(${left} ${top})` }, layers)),
  );
}
