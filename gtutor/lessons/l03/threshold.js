// Drag a threshold on the number of atoms, and see its point on the ROC curve.

import { chart, DASHED } from "../../widgets/js/chart.js";
import { goal, legend, panel, panels, row, split, stat } from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { percent, range, sum } from "../../widgets/js/numbers.js";
import { BAD, GREY, INK, KEY, QUERY } from "../../widgets/js/theme.js";

/** @typedef {{ dataset: string, actives: number[], inactives: number[] }} Data Shares, by size. */

const LARGEST = 80; // atoms, on the axis

export default explorable(
  (/** @type {Data} */ _) => ({ atoms: 40 }),
  ({ data, state, set, width }) => {
    const { atoms } = state;
    const pointAt = (/** @type {number} */ least) => [
      sum(data.inactives.slice(least)),
      sum(data.actives.slice(least)),
    ];
    const [flagged, found] = pointAt(atoms);
    const [left, right] = split(width, [0.6, 0.4]);
    const side = Math.min(right, 320);

    const top = 1.15 * Math.max(...data.actives, ...data.inactives);
    const sizes = chart(
      left,
      side - 12,
      { label: "atoms", low: 0, high: LARGEST },
      { label: "share of the group", low: 0, high: top, format: percent },
    );
    const outline = (/** @type {number[]} */ shares) =>
      range(LARGEST).flatMap((n) => [
        [n, shares[n] ?? 0],
        [n + 1, shares[n] ?? 0],
      ]);
    const histogram = sizes.draw(
      "The sizes of active and inactive molecules",
      sizes.box([atoms, LARGEST], [0, top], QUERY, { opacity: 0.16 }),
      sizes.line(outline(data.inactives), KEY),
      sizes.line(outline(data.actives), BAD),
      sizes.line(
        [
          [atoms, 0],
          [atoms, top],
        ],
        QUERY,
      ),
      sizes.handle(atoms, 0.9 * top, {
        label: "threshold",
        colour: QUERY,
        step: 1,
        onmove: (atoms) => set({ atoms }),
      }),
    );

    const share = { low: 0, high: 1, format: percent, ticks: [0, 0.25, 0.5, 0.75, 1] };
    const roc = chart(
      side,
      "square",
      { label: "inactives flagged", ...share },
      { label: "actives flagged", ...share },
    );
    const points = range(Math.max(LARGEST, data.actives.length) + 1).map(pointAt);
    const curve = roc.draw(
      "The ROC curve",
      roc.line(
        [
          [0, 0],
          [1, 1],
        ],
        GREY,
        DASHED,
      ),
      roc.line(points, INK),
      roc.point(flagged, found, QUERY, 7),
      roc.picker("points of the curve", points.slice(0, LARGEST + 1), atoms, (atoms) =>
        set({ atoms }),
      ),
    );
    return [
      goal(
        "Flag at least half of the actives, and as few inactives as you can.",
        found >= 0.5 && pointAt(atoms + 1)[1] < 0.5,
      ),
      row(
        stat("atoms or more", atoms),
        stat("of the actives", found, percent(found), BAD),
        stat("of the inactives", flagged, percent(flagged), KEY),
      ),
      panels(
        panel(
          `${data.dataset}: drag the threshold`,
          left,
          histogram,
          legend([
            [BAD, "active"],
            [KEY, "inactive"],
            [QUERY, "flagged"],
          ]),
        ),
        panel("The ROC curve, above the line of chance", right, curve),
      ),
    ];
  },
);
