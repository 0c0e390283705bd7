// Colours. The same thing has the same colour in every lesson; style.css has their values.

import { clamp } from "./numbers.js";

/** @typedef {number[]} Rgb */

export const QUERY = "var(--query)";
export const KEY = "var(--key)";
export const VALUE = "var(--value)";
export const BAD = "var(--bad)";
export const ANCHOR = "var(--anchor)";
export const INK = "var(--ink)";
export const GREY = "var(--grey)";
export const SERIES = [KEY, BAD, VALUE, ANCHOR, QUERY];

/**
 * Set before each drawing. `dark` follows the colour of the page's text. On a slide, the `smallest`
 * text is larger, and drawings are made lower by the factor `squeeze` until the widget fits.
 */
export const theme = { dark: false, smallest: 10, squeeze: 1 };

/** @param {number} size In pixels. */
export const legible = (size) => Math.max(size, theme.smallest);

// biome-ignore format: a row of colours is easier to read on one line
const RAMPS = {
  light: {
    up: [[247, 250, 253], [107, 174, 214], [8, 69, 148]],
    down: [[247, 250, 253], [239, 138, 98], [150, 30, 15]],
    empty: [225, 225, 225],
  },
  dark: {
    up: [[36, 42, 52], [33, 113, 181], [198, 230, 255]],
    down: [[36, 42, 52], [190, 80, 35], [255, 205, 175]],
    empty: [72, 72, 72],
  },
};

/**
 * From −1 (red) through 0 (the page's colour) to 1 (blue). NaN is grey.
 * @param {number} amount
 * @returns {Rgb}
 */
export function shade(amount) {
  const ramps = theme.dark ? RAMPS.dark : RAMPS.light;
  if (Number.isNaN(amount)) return ramps.empty;
  const ramp = amount < 0 ? ramps.down : ramps.up;
  const place = 2 * clamp(Math.abs(amount), 0, 1);
  const first = place < 1 ? 0 : 1;
  return ramp[first].map((from, c) => from + (ramp[first + 1][c] - from) * (place - first));
}

/** @param {Rgb} rgb */
export const css = (rgb) => `rgb(${rgb.map(Math.round).join(" ")})`;

/** @param {Rgb} rgb */
export const isLight = (rgb) => 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] > 135;

/** @param {Rgb} rgb A background. */
export const inkOn = (rgb) => (isLight(rgb) ? "#16191d" : "#fff");
