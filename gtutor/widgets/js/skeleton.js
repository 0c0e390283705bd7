// A molecule drawn with a letter on each atom but carbon, as chemists do.

import { graphView } from "./graph_view.js";

/** @type {typeof graphView} */
export const skeleton = (drawing, options) =>
  graphView(
    { ...drawing, radius: 0.28 },
    {
      name: (i) => (drawing.symbols[i] === "C" ? "" : drawing.symbols[i]),
      ...options,
    },
  );
