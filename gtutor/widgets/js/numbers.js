// Small helpers for numbers: making lists of them, writing them, and unpacking Python's.

/** @typedef {number[][]} Matrix */
/** @typedef {{ shape: number[], floats: string }} Floats Made by `payload.floats`. */
/** @typedef {{ shape: number[], levels: string, low: number, high: number, log: boolean }} Levels */

/** @param {number} count */
export const range = (count) => Array.from({ length: count }, (_, i) => i);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number[]} values */
export const mean = (values) => sum(values) / values.length;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @type {(a: number[], b: number[]) => number} */
export const dot = (a, b) => a.reduce((total, value, i) => total + value * b[i], 0);

/** @param {Matrix} matrix */
export const largest = (matrix) => Math.max(...matrix.map((row) => Math.max(...row.map(Math.abs))));

/** @param {number[]} scores A row in which all are -Infinity gets zeros. */
export function softmax(scores) {
  const top = Math.max(...scores);
  if (top === -Infinity) return scores.map(() => 0);
  const exps = scores.map((score) => Math.exp(score - top));
  const total = sum(exps);
  return exps.map((value) => value / total);
}

/**
 * @param {number | null} value Python sends null for NaN and infinity.
 * @param {number} decimals
 */
export function fixed(value, decimals = 2) {
  if (value === null || Number.isNaN(value)) return "no number";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "−∞";
  const text = Math.abs(value).toFixed(decimals);
  return value < 0 && Number(text) !== 0 ? `−${text}` : text;
}

/** @param {number} value Written with two significant digits. */
export function brief(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (!Number.isFinite(size)) return fixed(value);
  if (size < 0.001 || size >= 1e5) return value.toExponential(0).replace(/-/g, "−");
  return fixed(value, Math.max(0, 1 - Math.floor(Math.log10(size))));
}

/** @param {number} share */
export const percent = (share) => `${fixed(100 * share, 0)}%`;

/** @type {(values: number[], decimals?: number) => string} */
export const vector = (values, decimals = 2) =>
  `(${values.map((value) => fixed(value, decimals).replace(/\.0+$/, "")).join(", ")})`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Remember a function's result for each object that it is given.
 * @template {object} Given
 * @template Result
 * @param {(given: Given) => Result} compute
 * @returns {(given: Given) => Result}
 */
export function remembered(compute) {
  /** @type {WeakMap<Given, Result>} */
  const results = new WeakMap();
  return (given) => {
    if (!results.has(given)) results.set(given, compute(given));
    return /** @type {Result} */ (results.get(given));
  };
}

/** @param {string} base64 */
const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** The rows of a packed array. A vector has one. */
export const unpack = remembered((/** @type {Floats | Levels} */ packed) => {
  let flat;
  if ("floats" in packed) {
    flat = Array.from(new Float32Array(bytesOf(packed.floats).buffer));
  } else {
    const { low, high, log } = packed;
    const steps = range(255).map((level) => low + ((high - low) * level) / 254);
    const table = [...(log ? steps.map(Math.exp) : steps), Number.NaN];
    flat = Array.from(bytesOf(packed.levels), (level) => table[level]);
  }
  const cols = packed.shape[packed.shape.length - 1];
  return range(flat.length / cols).map((row) => flat.slice(row * cols, (row + 1) * cols));
});
