// The most speed that a computer's roof allows each form of attention.

import { chart } from "../../widgets/js/chart.js";
import { caption, formula, legend, row, slider, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { brief } from "../../widgets/js/numbers.js";
import { INK, QUERY, SERIES } from "../../widgets/js/theme.js";

/**
 * @typedef {object} Data
 * @property {number} peak In GFLOP/s.
 * @property {number} bandwidth In GB/s.
 * @property {number[]} degrees
 * @property {number[]} dims
 * @property {Record<string, number>[][]} intensities By degree and dim.
 */

const [LEAST, MOST] = [0.03, 128]; // operations per byte, on the axis

export default explorable(
  (/** @type {Data} */ { degrees, dims }) => ({
    degree: degrees.indexOf(16),
    dim: dims.indexOf(16),
    form: 0,
  }),
  ({ data, state, set, width }) => {
    const { peak, bandwidth } = data;
    const roof = (/** @type {number} */ x) => [x, Math.min(peak, bandwidth * x)];
    const forms = Object.entries(data.intensities[state.degree][state.dim]);
    const colour = (/** @type {number} */ n) => SERIES[n % SERIES.length];
    const speed = {
      label: "GFLOP/s, at most",
      low: roof(LEAST)[1] / 1.5,
      high: 2 * peak,
      log: true,
    };
    const c = chart(
      Math.min(width, 720),
      280,
      { label: "operations per byte", low: LEAST, high: MOST, log: true },
      speed,
    );
    const points = forms.map(([, x]) => roof(x));
    const [name, x] = forms[state.form];
    const bound = bandwidth * x < peak ? "memory" : "arithmetic";
    return [
      row(
        slider("edges per node", data.degrees, state.degree, (degree) => set({ degree })),
        slider("D", data.dims, state.dim, (dim) => set({ dim })),
      ),
      row(forms.map(([name, x], n) => stat(`${name}, per byte`, x, brief(x), colour(n)))),
      c.draw(
        "The roofline",
        c.line([LEAST, peak / bandwidth, MOST].map(roof), INK),
        points.map(([x, y], n) => c.point(x, y, colour(n), 7)),
        c.point(x, roof(x)[1], "none", 11, { stroke: QUERY, "stroke-width": 2.5 }),
        c.picker("forms", points, state.form, (form) => set({ form })),
      ),
      legend(forms.map(([name], n) => [colour(n), name])),
      formula(
        `${name}: min(${brief(peak)} GFLOP/s, ${brief(bandwidth)} GB/s × ${brief(x)}) = ${brief(roof(x)[1])} GFLOP/s, so it is bound by ${bound}.`,
      ),
      caption("Point at a dot to see what limits it."),
    ];
  },
);
