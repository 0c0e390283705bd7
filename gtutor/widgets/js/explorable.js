// What every explorable shares: its state, redrawing, playing, and questions to Python.

import { button } from "./controls.js";
import { h, patch } from "./dom.js";
import { clamp } from "./numbers.js";
import { isLight, theme } from "./theme.js";

/**
 * anywidget's model. On a page with no kernel it has only `get`.
 * @template Data
 * @typedef {object} Model
 * @property {(name: "data") => Data} get
 * @property {(message: object) => void} [send]
 * @property {(event: string, listener: (message: Reply) => void) => void} [on]
 */

/** @typedef {{ id: string, answer?: unknown, error?: string }} Reply */

/**
 * What a view is given.
 * @template Data, State
 * @typedef {object} Page
 * @property {Data} data What Python handed over.
 * @property {State} state What the reader has done.
 * @property {(change: Partial<State>) => void} set Change the state, and redraw.
 * @property {number} width In pixels.
 * @property {boolean} hasKernel
 * @property {<Answer>(question: object, then: (answer: Answer) => void) => void} ask
 * @property {(advance: () => boolean, ms: number) => import("./dom.js").Tag} player A button that
 *   calls `advance` again and again, until it returns false.
 */

const FULL_WIDTH = 940; // On a wider screen, everything grows.
const PATIENCE = 8000; // ms
const ON_SLIDE = { smallest: 14, zoom: 1.3, leastSqueeze: 0.5 }; // which makes text of over 18 px

/**
 * Make the module that anywidget and the web site run.
 * @template Data
 * @template {object} State
 * @param {(data: Data) => State} start
 * @param {(page: Page<Data, State>) => import("./dom.js").Child} view
 * @param {{ plain?: boolean }} options With `plain` there is no reset button, and no word of waiting.
 */
export function explorable(start, view, options = {}) {
  /** @param {{ model: Model<Data>, el: HTMLElement }} context */
  function render({ model, el }) {
    const host = el.appendChild(document.createElement("div"));
    const root = host.appendChild(document.createElement("div"));
    host.className = "gtutor-host";
    const state = start(model.get("data"));
    const python = connection(model, redraw);
    let timer = 0;
    let due = false;
    let squeeze = 1;
    const onSlide = Boolean(el.closest(".gt-slide"));

    function redraw() {
      if (!due) queueMicrotask(draw);
      due = true;
    }

    function stop() {
      clearInterval(timer);
      timer = 0;
      redraw();
    }

    /** @type {Page<Data, State>["player"]} */
    function player(advance, ms) {
      if (timer) return button("Pause", stop);
      return button("Play", () => {
        if (advance()) timer = setInterval(() => advance() || stop(), ms);
        redraw();
      });
    }

    function reset() {
      Object.assign(state, start(model.get("data")));
      python.forget();
      stop();
    }

    /** @param {Partial<State>} change */
    function set(change) {
      Object.assign(state, change);
      redraw();
    }

    function draw() {
      due = false;
      if (host.clientWidth === 0) return; // It is hidden, and will be drawn when it is shown.
      paint(host.clientWidth);
      while (onSlide && host.offsetHeight > el.clientHeight && squeeze > ON_SLIDE.leastSqueeze) {
        squeeze -= 0.02;
        paint(host.clientWidth);
      }
    }

    /** @param {number} room The width. */
    function paint(room) {
      const ink = getComputedStyle(host).color.match(/[\d.]+/g) ?? [];
      theme.dark = isLight(ink.map(Number));
      theme.smallest = onSlide ? ON_SLIDE.smallest : 10;
      theme.squeeze = squeeze;
      const zoom = onSlide ? ON_SLIDE.zoom : clamp(room / FULL_WIDTH, 1, 1.5);
      const outer = Math.floor(onSlide ? room / zoom : Math.min(room / zoom, FULL_WIDTH));
      const { ask } = python;
      const page = { data: model.get("data"), state, set, player, ask };
      let content;
      try {
        content = view({ ...page, width: outer - 24, hasKernel: Boolean(model.send) });
      } catch (error) {
        content = h("p", { class: "gt-problem", role: "alert" }, `It cannot be drawn: ${error}`);
        reportError(error);
      }
      const props = {
        class: theme.dark ? "gt gt-dark" : "gt",
        style: `zoom: ${zoom}; width: ${outer}px; --smallest: ${theme.smallest}px`,
        "aria-busy": String(python.isWaiting()),
        onkeydown: keepKey,
      };
      const foot = h(
        "div",
        { class: "gt-foot" },
        !options.plain && python.status(),
        !options.plain && button("Reset", reset),
      );
      patch(root, h("div", props, h("div", { class: "gt-body" }, content), foot));
    }

    const redrawNextFrame = () => requestAnimationFrame(redraw);
    const watcher = new ResizeObserver(redrawNextFrame);
    watcher.observe(host);
    // A new theme starts style.css's transition, which JupyterLab cuts short by hiding the page.
    host.addEventListener("transitionend", redrawNextFrame);
    host.addEventListener("transitioncancel", redrawNextFrame);
    model.on?.("change:data", redraw);
    redraw();
    return () => {
      watcher.disconnect();
      clearInterval(timer);
    };
  }
  return { render };
}

/**
 * Questions to the kernel. Only the answer to the latest one counts.
 * @param {Model<unknown>} model
 * @param {() => void} redraw
 */
function connection(model, redraw) {
  /** @type {{ id: string, since: number, then: (answer: never) => void } | null} */
  let open = null;
  let problem = "";
  model.on?.("msg:custom", (reply) => {
    if (reply.id !== open?.id) return;
    const { then } = open;
    open = null;
    problem = reply.error ?? "";
    if (!problem) then(/** @type {never} */ (reply.answer));
    redraw();
  });
  return {
    /** @type {Page<unknown, object>["ask"]} */
    ask(question, then) {
      problem = model.send ? "" : "That needs Python. Run this lesson in JupyterLab or Colab.";
      if (model.send) {
        open = { id: Math.random().toString(36), since: Date.now(), then };
        setTimeout(redraw, PATIENCE + 100);
        try {
          model.send({ id: open.id, question });
        } catch {
          open = null; // JupyterLab refuses to send to a kernel that has ended.
          problem = "Python has stopped or restarted. Run this cell and those above it.";
        }
      }
      redraw();
    },
    isWaiting: () => open !== null,
    forget() {
      open = null;
      problem = "";
    },
    status() {
      if (problem) return h("p", { class: "gt-problem", role: "alert" }, problem);
      const late = open && Date.now() - open.since > PATIENCE;
      const why = late
        ? " Another cell may be running. If none is, run this cell and those above it."
        : "";
      return h("p", { class: "gt-waiting", role: "status" }, open && `Waiting for Python…${why}`);
    },
  };
}

/**
 * JupyterLab would take a plain key for a command, such as X to cut the cell. Shift+Enter, and
 * keys with Ctrl, still reach it.
 * @param {KeyboardEvent} event
 */
function keepKey(event) {
  const runsCell = event.key === "Enter" && event.shiftKey;
  if (!runsCell && !event.ctrlKey && !event.metaKey) event.stopPropagation();
}
