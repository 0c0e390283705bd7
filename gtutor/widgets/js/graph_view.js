// A graph whose nodes can be pointed at, clicked, and reached with the arrow keys.

import { h, keys, pointerAt } from "./dom.js";
import { boxAround, nameOf } from "./graphs.js";
import { clamp } from "./numbers.js";
import { css, inkOn, KEY, legible, shade, theme } from "./theme.js";

/** @import { Drawing } from "./graphs.js" */

/** @typedef {{ from: number, to: number, width?: number, colour?: string, bend?: number, bothWays?: boolean, onpick?: () => void }} Arrow */

/**
 * @typedef {object} Options
 * @property {string} label What it shows, for a reader who cannot see it.
 * @property {number} width
 * @property {number} [height] At most.
 * @property {boolean} [steady] As the graph outgrows its `room`, it shrinks, and nothing else moves.
 * @property {boolean} [namesFirst] On a small node, write the name and not the text.
 * @property {(node: number) => number} [amount] Its colour, from −1 to 1.
 * @property {(node: number) => number} [value] The number that a node stands for.
 * @property {(node: number) => string} [text] That number, to write on it.
 * @property {(node: number) => string} [name] In place of its element and number.
 * @property {(node: number) => string | false} [ring] The colour of a ring around it.
 * @property {number | null} [called] The node that the text speaks of. If its name does not fit on it, that stands above it.
 * @property {number[]} [anchors]
 * @property {(u: number, v: number) => string | false} [edgeColour]
 * @property {Arrow[]} [arrows]
 * @property {(node: number | null) => void} [onhover] The keyboard's focus counts too.
 * @property {(node: number) => void} [onpick]
 * @property {(u: number, v: number) => void} [onedge]
 * @property {(place: number[]) => void} [onblank]
 */

const LONGEST_EDGE = 7.6; // times the smallest text

/**
 * @param {Drawing} drawing
 * @param {Options} options
 */
export function graphView(drawing, options) {
  const { points, scale, height, toGraph } = fit(
    drawing,
    options.width,
    theme.squeeze * (options.height ?? 330),
    options.steady,
  );
  const radius = drawing.radius * scale;
  const { onblank } = options;
  const blank = h("rect", {
    class: onblank ? "gt-blank gt-drawable" : "gt-blank",
    width: options.width,
    height,
    rx: 6,
    onclick: onblank && ((/** @type {MouseEvent} */ event) => onblank(toGraph(pointerAt(event)))),
  });
  const edges = drawing.edges.map((each) => edge(each, points, radius, options));
  const arrows = (options.arrows ?? []).map((each) => arrow(each, points, radius));
  const nodes = points.map((point, i) => node(drawing, i, point, radius, options));
  const props = { width: options.width, height, role: "group", "aria-label": options.label };
  const layers = [edges, arrows, nodes, callout(drawing, points, radius, options)];
  return h(
    "svg",
    props,
    blank,
    layers.map((layer) => h("g", {}, layer)),
  );
}

/**
 * Pixels for the nodes. On a narrow screen, a long graph is stood upright.
 * @param {Drawing} drawing
 * @param {number} width
 * @param {number} most
 * @param {boolean} [steady]
 */
function fit(drawing, width, most, steady) {
  const own = boxAround(drawing.xy, drawing.radius + 0.3);
  const room = drawing.room ?? own;
  const [left, bottom] = [Math.min(own[0], room[0]), Math.min(own[1], room[1])];
  const [right, top] = [Math.max(own[2], room[2]), Math.max(own[3], room[3])];
  const [wide, high] = [right - left, top - bottom];
  const [long, short] = steady ? [room[2] - room[0], room[3] - room[1]] : [wide, high];
  const lying = Math.min(width / long, most / short, LONGEST_EDGE * theme.smallest);
  const standing = Math.min(width / short, (1.5 * most) / long, 52);
  const upright = theme.squeeze === 1 && lying * drawing.radius < 14 && standing > 1.2 * lying;
  const height = Math.ceil(upright ? standing * long : lying * short);
  const scale = upright
    ? Math.min(standing, width / high, height / wide)
    : Math.min(lying, width / wide, height / high);
  const middle = [(left + right) / 2, (bottom + top) / 2];
  const points = drawing.xy.map(([x, y]) => {
    const [a, b] = [(x - middle[0]) * scale, (y - middle[1]) * scale];
    return upright ? [width / 2 + b, height / 2 + a] : [width / 2 + a, height / 2 - b];
  });
  const toGraph = (/** @type {number[]} */ [x, y]) => {
    const [a, b] = [(x - width / 2) / scale, (y - height / 2) / scale];
    return upright ? [middle[0] + b, middle[1] + a] : [middle[0] + a, middle[1] - b];
  };
  return { points, scale, height, toGraph };
}

/**
 * @param {number[]} edge
 * @param {number[][]} points
 * @param {number} radius
 * @param {Options} options
 */
function edge([u, v, order], points, radius, { edgeColour, onedge }) {
  const [[x1, y1], [x2, y2]] = [points[u], points[v]];
  const gap = clamp(radius / 3.5, 3, 5) / Math.hypot(x2 - x1, y2 - y1);
  let d = "";
  for (let line = 0; line < order; line++) {
    const side = gap * (line - (order - 1) / 2);
    d += `M${x1 + side * (y2 - y1)} ${y1 - side * (x2 - x1)}l${x2 - x1} ${y2 - y1}`;
  }
  const colour = edgeColour?.(u, v);
  const style = colour && `stroke: ${colour}; stroke-width: 2.8`;
  const grip = { class: "gt-grip", d, "data-edge": `${u}-${v}`, onclick: () => onedge?.(u, v) };
  return h("g", {}, h("path", { class: "gt-edge", d, style }), onedge && h("path", grip));
}

/**
 * It is curved, so that the two directions of an edge lie apart.
 * @param {Arrow} arrow
 * @param {number[][]} points
 * @param {number} radius
 */
function arrow(
  { from, to, width = 2, colour = KEY, bend = 0.45, bothWays, onpick },
  points,
  radius,
) {
  if (from === to) return h("g", {});
  const [[x1, y1], [x2, y2]] = [points[from], points[to]];
  const length = Math.hypot(x2 - x1, y2 - y1);
  const side = Math.min(bend, (2.2 * radius) / length);
  const [cx, cy] = [(x1 + x2) / 2 + side * (y2 - y1), (y1 + y2) / 2 - side * (x2 - x1)];
  const reach = Math.hypot(cx - x2, cy - y2);
  const [ux, uy] = [(cx - x2) / reach, (cy - y2) / reach]; // from the tip, backwards
  const head = bothWays ? 0 : Math.min(5 + 1.3 * width, 0.9 * radius + 3);
  const [tx, ty] = [x2 + ux * (radius + 1), y2 + uy * (radius + 1)];
  const [bx, by] = [tx + ux * head, ty + uy * head];
  const [sx, sy] = [x1 + ((cx - x1) * radius) / reach, y1 + ((cy - y1) * radius) / reach];
  const d = `M${sx} ${sy}Q${(cx + (sx + bx) / 2) / 2} ${(cy + (sy + by) / 2) / 2} ${bx} ${by}`;
  const [wx, wy] = [0.55 * head * uy, -0.55 * head * ux];
  return h(
    "g",
    { style: `color: ${colour}` },
    h("path", { class: "gt-arrow", d, "stroke-width": width }),
    h("path", {
      d: `M${tx} ${ty}L${bx + wx} ${by + wy}L${bx - wx} ${by - wy}z`,
      fill: "currentColor",
    }),
    onpick && h("path", { class: "gt-grip", d, onclick: onpick }),
  );
}

/**
 * @param {Drawing} drawing
 * @param {number} i
 * @param {number[]} point
 * @param {number} r
 * @param {Options} options
 */
function node(drawing, i, [x, y], r, options) {
  const { onhover, onpick } = options;
  const fill = shade(options.amount?.(i) ?? 0);
  const ring = options.ring?.(i);
  const text = options.text?.(i) ?? "";
  const isAnchor = options.anchors?.includes(i);
  const live = Boolean(onhover || onpick);
  const lines = writing(
    options.name?.(i) ?? nameOf(drawing, i),
    options.namesFirst && !holdsTwoLines(r) ? "" : text,
    r,
  );
  const label = `${nameOf(drawing, i)}${text && `: ${text}`}${isAnchor ? ", an anchor" : ""}`;
  // Someone who steers by voice says what they see, so that must be part of the label.
  const seen = lines.flatMap((line) => line.children).join(" ");
  const isInLabel = !seen || ` ${label.replace(/[:,]/g, "")} `.includes(` ${seen} `);
  const props = {
    class: live ? "gt-node gt-live" : "gt-node",
    transform: `translate(${x} ${y})`,
    "data-node": i,
    "data-value": options.value?.(i),
    "aria-label": isInLabel ? label : `${seen}, ${label}`,
    role: live ? "button" : "img",
    tabindex: live && (i === 0 ? 0 : -1), // One stop for Tab, and the arrows do the rest.
    onclick: () => onpick?.(i),
    onpointerenter: () => onhover?.(i),
    onpointerleave: () => onhover?.(null),
    onfocus: live && (() => onhover?.(i)),
    onblur: live && (() => onhover?.(null)),
    onkeydown: keys(focusNext, () => onpick?.(i)),
  };
  const half = r + 1.5;
  return h(
    "g",
    props,
    h("circle", { class: "gt-halo", r: 1.25 * r + 2 }),
    isAnchor &&
      h("rect", {
        class: "gt-anchor",
        x: -half,
        y: -half,
        width: 2 * half,
        height: 2 * half,
        rx: 2,
      }),
    h("circle", {
      r,
      fill: css(fill),
      class: "gt-disc",
      style: ring && `stroke: ${ring}; stroke-width: 3.5`,
    }),
    h("g", { fill: inkOn(fill) }, lines[0], " ", lines[1]),
  );
}

/** @type {(drawing: Drawing, points: number[][], r: number, options: Options) => import("./dom.js").Child} */
function callout(drawing, points, r, { called, name }) {
  if (typeof called !== "number" || !points[called]) return null;
  if (holdsTwoLines(r) && name?.(called) !== "") return null;
  const [x, y] = points[called];
  return h("text", { class: "gt-label", x, y: y - r - 9 }, nameOf(drawing, called));
}

/** @param {number} r */
const holdsTwoLines = (r) => r >= Math.max(18, 1.45 * theme.smallest);

/**
 * As much of a node's name and number as fits on it, and can be read.
 * @param {string} name
 * @param {string} text
 * @param {number} r
 */
function writing(name, text, r) {
  const sizeFor = (/** @type {string} */ words) => Math.min(14, 1.6 * r, (3.3 * r) / words.length);
  const line = (/** @type {string} */ words, y = 0, most = 14, weight = 400) =>
    h(
      "text",
      { y, "font-size": legible(Math.min(most, sizeFor(words))), "font-weight": weight },
      words,
    );
  if (name && text && holdsTwoLines(r))
    return [line(name, -0.38 * r, 11), line(text, 0.3 * r, 13, 600)];
  const fits = [text, name, name.replace(/\d+$/, "")].find(
    (w) => w && sizeFor(w) >= theme.smallest,
  );
  return fits && (fits === text || !text || /^\D/.test(fits)) ? [line(fits)] : [];
}

/** @type {(right: number, down: number, target: Element) => void} */
function focusNext(right, down, target) {
  const all = /** @type {SVGElement[]} */ ([...(target.parentElement?.children ?? [])]);
  const place = all.indexOf(/** @type {SVGElement} */ (target));
  all[(place + right + down + all.length) % all.length].focus();
}
