// Axes, marks on them, and handles that can be dragged or moved with the arrow keys.

import { h, keys, pointerAt } from "./dom.js";
import { clamp, range } from "./numbers.js";
import { INK, legible, theme } from "./theme.js";

/** @import { Children, Props, Tag } from "./dom.js" */

/**
 * @typedef {object} Axis
 * @property {string} label
 * @property {number} low
 * @property {number} high
 * @property {boolean} [log]
 * @property {number[]} [ticks]
 * @property {(value: number) => string} [format]
 */

/** @typedef {{ label: string, colour: string, step: number, text?: string, onmove: (x: number, y: number) => void }} Handle */

const MARGIN = { left: 50, right: 14, top: 12, bottom: 40 };

/**
 * @param {Axis} axis
 * @param {number} from The pixel of `axis.low`.
 * @param {number} to
 */
function scale(axis, from, to) {
  const warp = axis.log ? Math.log : Number;
  const [low, span] = [warp(axis.low), warp(axis.high) - warp(axis.low)];
  return {
    pixel: (/** @type {number} */ value) =>
      from + ((to - from) * (warp(clamp(value, axis.low, axis.high)) - low)) / span,
    value: (/** @type {number} */ pixel) =>
      (axis.log ? Math.exp : Number)(low + (span * (pixel - from)) / (to - from)),
  };
}

/** @param {Axis} axis */
function ticksOf({ low, high, log, ticks }) {
  if (ticks) return ticks;
  const within = (/** @type {number} */ tick) => tick >= low - 1e-9 && tick <= high + 1e-9;
  if (log)
    return range(25)
      .map((power) => 10 ** (power - 12))
      .filter(within);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * ([1, 2, 5].find((times) => (high - low) / (unit * times) <= 6) ?? 10);
  return range(8)
    .map((i) => (Math.ceil(low / step) + i) * step)
    .filter(within);
}

/** @param {number} value */
const plain = (value) => String(Number(value.toPrecision(6))).replace("-", "−");

/**
 * A chart's scales, and functions that draw in its units.
 * @param {number} wide
 * @param {number | "square"} high
 * @param {Axis} xAxis
 * @param {Axis} yAxis
 */
export function chart(wide, high, xAxis, yAxis) {
  const [left, top] = [MARGIN.left + 2 * (theme.smallest - 10), MARGIN.top];
  const inside = high === "square" ? wide - left - MARGIN.right : high - top - MARGIN.bottom;
  const bottom = top + theme.squeeze * inside;
  const right = high === "square" ? left + theme.squeeze * inside : wide - MARGIN.right;
  const [width, height] = [right + MARGIN.right, bottom + MARGIN.bottom];
  const [across, up] = [scale(xAxis, left, right), scale(yAxis, bottom, top)];
  const [x, y] = [across.pixel, up.pixel];
  const at = (/** @type {MouseEvent} */ event) => {
    const [px, py] = pointerAt(event);
    return [across.value(px), up.value(py)];
  };

  /** @type {(label: string, ...marks: Children) => Tag} */
  function draw(label, ...marks) {
    const turned = `translate(9 ${(top + bottom) / 2}) rotate(-90)`;
    const axes = [
      ticksOf(xAxis).map((tick) => [
        h("path", { class: "gt-grid", d: `M${x(tick)} ${top}V${bottom}` }),
        h("text", { x: x(tick), y: bottom + 12 }, (xAxis.format ?? plain)(tick)),
      ]),
      ticksOf(yAxis).map((tick) => [
        h("path", { class: "gt-grid", d: `M${left} ${y(tick)}H${right}` }),
        h(
          "text",
          { x: left - 5, y: y(tick), style: "text-anchor: end" },
          (yAxis.format ?? plain)(tick),
        ),
      ]),
      h("text", { x: (left + right) / 2, y: height - 9 }, xAxis.label),
      h("text", { transform: turned }, yAxis.label),
    ];
    const layers = marks.map((layer) => h("g", {}, layer));
    const props = { width, height, role: "group", "aria-label": label };
    return h("svg", props, h("g", { class: "gt-names" }, axes), layers);
  }

  /** @type {(points: number[][], colour: string, props?: Props) => Tag} */
  function line(points, colour, props = {}) {
    const path = points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ");
    return h("polyline", { class: "gt-line", points: path, style: `stroke: ${colour}`, ...props });
  }

  /** @type {(a: number, b: number, colour: string, r?: number, props?: Props) => Tag} */
  const point = (a, b, colour, r = 4, props = {}) =>
    h("circle", { cx: x(a), cy: y(b), r, style: `fill: ${colour}`, ...props });

  /** @type {(points: number[][], colour: string) => Tag} Thousands of tiny points, as one element. */
  function specks(points, colour) {
    const d = points.map(([a, b]) => `M${x(a).toFixed(1)} ${y(b).toFixed(1)}h0`).join("");
    return h("path", { d, style: `stroke: ${colour}; stroke-width: 2; stroke-linecap: round` });
  }

  /** @type {(a: number[], b: number[], colour: string, props?: Props) => Tag} */
  function box([a1, a2], [b1, b2], colour, props = {}) {
    const size = { width: Math.abs(x(a2) - x(a1)), height: Math.abs(y(b2) - y(b1)) };
    const corner = { x: Math.min(x(a1), x(a2)), y: Math.min(y(b1), y(b2)) };
    return h("rect", { ...corner, ...size, style: `fill: ${colour}`, ...props });
  }

  /** @type {(a: number, b: number, words: string, anchor?: string, dy?: number) => Tag} */
  function text(a, b, words, anchor = "middle", dy = -12) {
    const props = { x: x(a), y: y(b) + dy, style: `text-anchor: ${anchor}` };
    return h("text", { class: "gt-label", ...props }, words);
  }

  /** @type {(a: number, b: number, handle: Handle) => Tag} */
  function handle(a, b, { label, colour, step, text = "", onmove }) {
    /** @type {(a: number, b: number) => void} */
    const moveTo = (a, b) => {
      const snap = (/** @type {number} */ v) => Number((Math.round(v / step) * step).toFixed(6));
      onmove(clamp(snap(a), xAxis.low, xAxis.high), clamp(snap(b), yAxis.low, yAxis.high));
    };
    /** @typedef {PointerEvent & { currentTarget: SVGElement }} Drag */
    const props = {
      class: "gt-handle",
      transform: `translate(${x(a)} ${y(b)})`,
      tabindex: 0,
      role: "application",
      "aria-label": label,
      "data-at": `${a},${b}`,
      "data-step": `${step},${x(xAxis.low + step) - left},${y(yAxis.low + step) - bottom}`,
      onpointerdown: (/** @type {Drag} */ event) =>
        event.currentTarget.setPointerCapture(event.pointerId),
      onpointermove: (/** @type {Drag} */ event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        const [a, b] = at(event);
        moveTo(a, b);
      },
      onkeydown: keys((right, down) => moveTo(a + right * step, b - down * step)),
    };
    return h(
      "g",
      props,
      h("circle", { class: "gt-halo", r: 17 }),
      h("circle", { r: text ? legible(11) + 1 : 9, style: `fill: ${colour}; stroke: ${INK}` }),
      h(
        "text",
        { style: "fill: var(--paper)", "font-size": legible(11), "font-weight": 700 },
        text,
      ),
    );
  }

  /**
   * Lets the pointer or the arrow keys choose among points.
   * @param {string} label
   * @param {number[][]} points
   * @param {number | null} chosen
   * @param {(place: number) => void} choose
   * @param {{ onClickOnly?: boolean }} options
   */
  function picker(label, points, chosen, choose, { onClickOnly } = {}) {
    const nearest = (/** @type {MouseEvent} */ event) => {
      const [px, py] = pointerAt(event);
      const gaps = points.map(([a, b]) => Math.hypot(x(a) - px, y(b) - py));
      choose(gaps.indexOf(Math.min(...gaps)));
    };
    return h("rect", {
      class: "gt-picker gt-live",
      ...{ x: left - 6, y: top - 6, width: right - left + 12, height: bottom - top + 12 },
      tabindex: 0,
      role: "application",
      "aria-label": label,
      "data-chosen": chosen ?? -1,
      onpointermove: onClickOnly ? null : nearest,
      "data-points": points.map(([a, b]) => [x(a), y(b)].map(Math.round)).join(" "),
      onclick: nearest,
      onkeydown: keys((right, down) =>
        choose(clamp((chosen ?? -1) + right + down, 0, points.length - 1)),
      ),
    });
  }

  const area = { left, top, width: right - left, height: bottom - top };
  return { area, draw, line, point, specks, box, text, handle, picker };
}

export const DASHED = { "stroke-dasharray": "6 4" };
