// A progress bar, and the loss and the validation score so far.

import { chart, DASHED } from "./chart.js";
import { caption, panel, panels, row, split } from "./controls.js";
import { h } from "./dom.js";
import { explorable } from "./explorable.js";
import { fixed } from "./numbers.js";
import { BAD, GREY, KEY } from "./theme.js";

/**
 * @typedef {object} Data
 * @property {string} status
 * @property {number} done The share of the steps.
 * @property {number} epochs
 * @property {{ title: string, points: [number, number | null][], chance?: number }[]} curves
 */

export default explorable(
  (/** @type {Data} */ _) => ({}),
  ({ data, width }) => {
    const widths = split(width, [0.5, 0.5]);
    const charts = data.curves.map(({ title, points, chance }, place) => {
      const known = points.flatMap(([epoch, value]) => (value === null ? [] : [[epoch, value]]));
      const values = [...known.map(([, value]) => value), ...(chance ? [chance] : [])];
      const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
      const margin = 0.08 * (high - low) || 0.05;
      const x = { label: "epoch", low: 0, high: data.epochs };
      const c = chart(widths[place], 200, x, { label: "", low: low - margin, high: high + margin });
      const colour = place ? KEY : BAD;
      const level = chance && [
        c.line(
          [
            [0, chance],
            [data.epochs, chance],
          ],
          GREY,
          DASHED,
        ),
        c.text(data.epochs, chance, "chance", "end"),
      ];
      const dots = known.map(([epoch, value]) => c.point(epoch, value, colour, 2.5));
      const latest = points.length ? `: ${fixed(points[points.length - 1][1], 3)}` : "";
      return panel(
        title + latest,
        widths[place],
        c.draw(title, level || null, c.line(known, colour), dots),
      );
    });
    return [row(h("progress", { max: 1, value: data.done }), caption(data.status)), panels(charts)];
  },
  { plain: true },
);
