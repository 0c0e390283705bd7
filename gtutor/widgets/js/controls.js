// Buttons, sliders, read-outs and panels.

import { h } from "./dom.js";
import { range } from "./numbers.js";
import { css, shade } from "./theme.js";

/** @import { Child, Children, Props } from "./dom.js" */

const GAP = 16; // between panels, as in style.css

/** @param {Children} children */
export const row = (...children) => h("div", { class: "gt-row" }, children);

/** @param {Children} children What to do, or how to read the picture. */
export const caption = (...children) => h("p", { class: "gt-caption" }, children);

/** @param {Children} children A caption that a slide leaves out. */
export const smallPrint = (...children) => h("p", { class: "gt-caption gt-small-print" }, children);

/** @param {Children} children A formula, with the present numbers in it. */
export const formula = (...children) => h("p", { class: "gt-formula" }, children);

/** @param {string} text Why an edit was refused. */
export const refusal = (text) => h("p", { class: "gt-problem", role: "alert" }, text);

/** @type {(colour: string, text: Child) => import("./dom.js").Tag} */
export const tinted = (colour, text) => h("b", { style: `color: ${colour}` }, text);

/** @type {(text: Child, lit: boolean, props?: Props) => import("./dom.js").Tag} */
export const term = (text, lit, props = {}) =>
  h("span", { class: lit ? "gt-term gt-lit" : "gt-term", ...props }, text);

/** @type {(terms: Children, sign: string) => Children} */
export const joined = (terms, sign) => terms.map((each, i) => [i > 0 && sign, each]);

/**
 * @param {Child} label
 * @param {() => void} onclick
 * @param {Props} props
 */
export function button(label, onclick, props = {}) {
  return h("button", { type: "button", onclick, ...props }, label);
}

/**
 * A button for each option, of which one is pressed.
 * @param {string} label
 * @param {(string | number)[]} options
 * @param {number} chosen
 * @param {(place: number) => void} choose
 */
export function choice(label, options, chosen, choose) {
  const buttons = options.map((option, place) =>
    button(option, () => choose(place), { "aria-pressed": String(place === chosen) }),
  );
  const props = { class: "gt-choice", role: "group", "aria-label": label };
  return h("div", props, h("span", {}, label), buttons);
}

/**
 * A slider over the places of a list.
 * @param {string} label
 * @param {(string | number)[]} options
 * @param {number} chosen
 * @param {(place: number) => void} choose
 */
export function slider(label, options, chosen, choose) {
  const text = String(options[chosen]).replace(/^-/, "−");
  const input = h("input", {
    type: "range",
    min: 0,
    max: options.length - 1,
    value: chosen,
    "aria-label": label,
    "aria-valuetext": text,
    oninput: (/** @type {{ target: HTMLInputElement }} */ event) => choose(+event.target.value),
  });
  return h("label", { class: "gt-slider" }, h("span", {}, label), input, h("b", {}, text));
}

/**
 * A number with its name.
 * @param {string} label
 * @param {number | null} value
 * @param {string} text
 * @param {string} [colour]
 */
export function stat(label, value, text = String(value), colour = undefined) {
  const props = { class: "gt-stat", "data-stat": label, "data-value": value };
  return h(
    "div",
    props,
    h("b", { style: colour && `color: ${colour}` }, text),
    h("span", {}, label),
  );
}

/**
 * @param {string} task
 * @param {boolean} reached
 */
export function goal(task, reached) {
  const props = { class: "gt-goal", role: "status", "data-reached": String(reached) };
  return h("p", props, h("b", {}, reached ? "✓ Reached: " : "Goal: "), task);
}

/**
 * The widths of panels that stand side by side if each gets at least `least`, and stack otherwise.
 * @param {number} width
 * @param {number[]} shares They add up to 1.
 * @param {number} least
 */
export function split(width, shares, least = 250) {
  const widths = shares.map((share) => Math.floor(share * (width - GAP * (shares.length - 1))));
  return Math.min(...widths) < least ? shares.map(() => width) : widths;
}

/** @param {Children} children */
export const panels = (...children) => h("div", { class: "gt-panels" }, children);

/** @type {(title: Child, width: number, ...children: Children) => import("./dom.js").Tag} */
export const panel = (title, width, ...children) =>
  h("div", { class: "gt-panel", style: `width: ${width}px` }, h("b", {}, title), children);

/**
 * A key to `shade`, from `from` to `to`, with the texts that stand at its ends.
 * @param {string} low
 * @param {string} high
 * @param {number} from
 * @param {number} to
 */
export function colourBar(low, high, from = 0, to = 1) {
  const stops = range(9).map((i) => css(shade(from + ((to - from) * i) / 8)));
  const bar = h("i", { style: `background: linear-gradient(to right, ${stops.join(", ")})` });
  return h("div", { class: "gt-key" }, low, bar, high);
}

/** @param {[string, string][]} entries Each is a colour and what it means. */
export function legend(entries) {
  const items = entries.map(([colour, text]) =>
    h("span", {}, h("em", { style: `background: ${colour}` }), text),
  );
  return h("div", { class: "gt-key" }, items);
}
