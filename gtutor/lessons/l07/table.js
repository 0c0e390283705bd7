// Every run of the comparison, in a table that can be sorted and filtered.

import { button, caption, choice, formula, row, stat } from "../../widgets/js/controls.js";
import { h, keys } from "../../widgets/js/dom.js";
import { explorable } from "../../widgets/js/explorable.js";
import { brief, clamp, fixed, mean } from "../../widgets/js/numbers.js";
import { GREY, KEY, QUERY } from "../../widgets/js/theme.js";

/** @typedef {"valid" | "test" | "seconds"} Column */
/** @typedef {Record<Column, number> & { model: string, name: string }} Run */
/** @typedef {{ name: string, metric: string, lowIsGood: boolean, trivial: number, runs: Run[] }} Dataset */
/** @typedef {{ datasets: Dataset[] }} Data */

/** @type {Column[]} */
const COLUMNS = ["valid", "test", "seconds"];

/** @type {(dataset: Dataset, column: Column) => { model: string, runs: Run[] }[]} The best first. */
function ranked({ runs, lowIsGood }, column) {
  const sign = lowIsGood || column === "seconds" ? 1 : -1;
  const models = [...new Set(runs.map((run) => run.model))];
  const groups = models.map((model) => ({
    model,
    runs: runs.filter((run) => run.model === model),
  }));
  return groups.sort((a, b) => sign * (meanOf(a.runs, column) - meanOf(b.runs, column)));
}

/** @type {(runs: Run[], column: Column) => number} */
const meanOf = (runs, column) => mean(runs.map((run) => run[column]));

/** @type {(dataset: Dataset, runs: Run[], part: Column) => number} Equal scores share a rank. */
function rankOf(dataset, runs, part) {
  const rounding = 1e-4; // of the scores in the table's file
  const isLevel = (/** @type {{ runs: Run[] }} */ other) =>
    Math.abs(meanOf(other.runs, part) - meanOf(runs, part)) < rounding;
  return ranked(dataset, part).findIndex(isLevel) + 1;
}

export default explorable(
  (/** @type {Data} */ _) => ({
    dataset: 0,
    column: /** @type {Column} */ ("test"),
    filter: "",
    run: /** @type {Run | null} */ (null),
  }),
  ({ data, state, set, width }) => {
    const dataset = data.datasets[state.dataset];
    const { column, run } = state;
    const part = column === "valid" ? "valid" : "test";
    const wanted = state.filter
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean);
    const shown = ranked(dataset, column).filter(
      ({ model }) => !wanted.length || wanted.some((word) => model.toLowerCase().includes(word)),
    );
    const runs = shown.flatMap((group) => group.runs);

    const narrow = width < 560;
    const strip = narrow ? width - 8 : width - 420;
    const scores = [dataset.trivial, ...dataset.runs.flatMap((each) => [each.valid, each.test])];
    const [low, high] = [Math.min(...scores), Math.max(...scores)];
    const x = (/** @type {number} */ score) =>
      10 + ((strip - 20) * (score - low)) / (high - low || 1);
    const dots = (/** @type {Run[]} */ own) =>
      h(
        "svg",
        { width: strip, height: 26 },
        part === "test" &&
          h("path", { d: `M${x(dataset.trivial)} -3v32`, stroke: GREY, "stroke-dasharray": "3 2" }),
        own.map((each, place) => {
          const choose = () => set({ run: each });
          const look = {
            r: each === run ? 7 : 5,
            fill: each === run ? QUERY : KEY,
            opacity: each === run ? 1 : 0.6,
          };
          return h("circle", {
            cx: x(each[part]),
            cy: 4 + (18 * (place + 0.5)) / own.length, // so that equal scores do not hide each other

            ...look,
            "data-run": `${each.model} ${each.name}`,
            onpointerenter: choose,
            onclick: choose,
          });
        }),
      );

    const body = shown.map(({ model, runs }) => {
      const cells = COLUMNS.map((name) => {
        if (name === "seconds") return h("td", {}, brief(meanOf(runs, name)));
        const place = rankOf(dataset, runs, name);
        return h(
          "td",
          {},
          fixed(meanOf(runs, name), 3),
          h("span", { class: "gt-caption" }, ` #${place}`),
        );
      });
      const props = {
        "data-model": model,
        class: [run?.model === model && "gt-lit", narrow && "gt-open"].filter(Boolean).join(" "),
      };
      const first = h("tr", props, h("th", {}, model), cells, !narrow && h("td", {}, dots(runs)));
      return [first, narrow && h("tr", {}, h("td", { colspan: 4 }, dots(runs)))];
    });
    const heads = COLUMNS.map((name) =>
      h(
        "th",
        {},
        button(name, () => set({ column: name }), { "aria-pressed": String(name === column) }),
      ),
    );
    const legend = `each run's ${part} score, from ${fixed(low)} to ${fixed(high)}`;
    const onkeydown = keys((right, down) =>
      set({
        run: runs[clamp((run ? runs.indexOf(run) : -1) + right + down, 0, runs.length - 1)] ?? null,
      }),
    );
    const filter = h("input", {
      type: "text",
      "aria-label": "filter",
      placeholder: "filter, such as: sat gcn",
      value: state.filter,
      oninput: (/** @type {{ target: HTMLInputElement }} */ event) =>
        set({ filter: event.target.value }),
    });
    const pick = rankOf(dataset, ranked(dataset, "valid")[0].runs, "test");
    return [
      choice(
        "data set",
        data.datasets.map(({ name }) => name),
        state.dataset,
        (dataset) => set({ dataset, run: null }),
      ),
      row(
        filter,
        stat("test rank of the validation's winner", pick, `#${pick}`),
        stat("trivial answer", dataset.trivial, fixed(dataset.trivial, 3)),
      ),
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, h("th", {}, "sort by"), heads, !narrow && h("th", {}, legend))),
        h("tbody", { tabindex: 0, "aria-label": "runs", onkeydown }, body),
      ),
      formula(
        run
          ? `${run.model}, ${run.name}: valid ${fixed(run.valid, 3)}, test ${fixed(run.test, 3)}, ${brief(run.seconds)} s on one core.`
          : "Point at a dot to see that run.",
      ),
      caption(
        `The score is ${dataset.metric}, as a mean over the runs. `,
        narrow && `The dots show ${legend}. `,
        part === "test" && "The dashed line is the trivial answer. ",
      ),
    ];
  },
);
