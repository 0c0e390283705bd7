// Each method's ten best guesses for an airport's missing routes, on the map.

import { chart, DASHED } from "../../widgets/js/chart.js";
import {
  choice,
  formula,
  goal,
  legend,
  panel,
  panels,
  row,
  split,
  stat,
} from "../../widgets/js/controls.js";
import { explorable } from "../../widgets/js/explorable.js";
import { fixed, mean } from "../../widgets/js/numbers.js";
import { BAD, GREY, KEY, QUERY, VALUE } from "../../widgets/js/theme.js";

/** @typedef {{ node: number, missing: number[], best: number[][], ranks: number[][] }} Airport */
/** @typedef {{ xy: number[][], names: string[], methods: string[], airports: Airport[] }} Data */

const MARGIN = 6; // degrees around the routes in the close view

export default explorable(
  (/** @type {Data} */ _) => ({ airport: 0, method: 0 }),
  ({ data, state, set, width }) => {
    const { xy, names, methods, airports } = data;
    const { node, missing, best, ranks } = airports[state.airport];
    const guessed = best[state.method];
    const found = guessed.filter((other) => missing.includes(other));
    const [left, right] = split(width, [0.56, 0.44], 280);

    const world = mapOf(left, left / 2.4 + 52, [-180, -55, 180, 75], xy);
    const places = airports.map((each) => xy[each.node]);
    const chooser = world.plot.draw(
      "The airports that can be chosen",
      world.dots,
      places.map(([x, y], i) => world.plot.point(x, y, i === state.airport ? QUERY : KEY, 5)),
      world.plot.picker("airports", places, state.airport, (airport) => set({ airport }), {
        onClickOnly: true,
      }),
    );

    const shown = [node, ...missing, ...best.flat()].map((i) => xy[i]);
    const [xs, ys] = [shown.map(([x]) => x), shown.map(([, y]) => y)];
    const low = [Math.min(...xs) - MARGIN, Math.min(...ys) - MARGIN];
    const close = mapOf(
      right,
      270,
      [...low, Math.max(...xs) + MARGIN, Math.max(...ys) + MARGIN],
      xy,
    );
    const route = (/** @type {number} */ other) => [xy[node], xy[other]];
    const routes = close.plot.draw(
      `The guesses for ${names[node]}`,
      close.dots,
      missing.map((other) => close.plot.line(route(other), BAD, DASHED)),
      guessed.map((other) => close.plot.line(route(other), found.includes(other) ? VALUE : KEY)),
      close.plot.point(xy[node][0], xy[node][1], QUERY, 6),
    );

    const own = ranks[state.method];
    const listed = missing.map((other, i) => `${names[other]}: ${own[i]}`).join("; ");
    const reciprocal = mean(own.map((rank) => 1 / rank));
    return [
      goal("Find an airport whose missing route a method ranks first.", own.includes(1)),
      choice("method", methods, state.method, (method) => set({ method })),
      row(
        stat("missing routes among the ten guesses", found.length),
        stat("mean reciprocal rank", reciprocal, fixed(reciprocal)),
      ),
      panels(
        panel("Click a large dot to choose an airport", left, chooser),
        panel(names[node], right, routes),
      ),
      legend([
        [VALUE, "a right guess"],
        [KEY, "another guess"],
        [BAD, "a missing route that was not guessed"],
      ]),
      formula(`The ranks of its missing routes. ${listed}.`),
    ];
  },
);

/**
 * @param {number} width
 * @param {number} height
 * @param {number[]} box Its west, south, east and north.
 * @param {number[][]} xy
 */
function mapOf(width, height, [west, south, east, north], xy) {
  const plot = chart(
    width,
    height,
    { label: "longitude", low: west, high: east },
    { label: "latitude", low: south, high: north },
  );
  const inside = xy.filter(([x, y]) => west < x && x < east && south < y && y < north);
  return { plot, dots: plot.specks(inside, GREY) };
}
