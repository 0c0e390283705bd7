// A view describes its page as plain objects, and `patch` brings the real page into line. Elements
// that are still wanted stay, so the keyboard's focus and a drag survive each redraw.

/** @typedef {{ tag: string, props: Props, children: (Tag | string)[] }} Tag */
/** @typedef {Record<string, unknown>} Props */
/** @typedef {Tag | string | number | false | null | undefined | Children} Child */
/** @typedef {Array<Child>} Children */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Tag>} What each element was last made to look like. */
const shown = new WeakMap();

/**
 * An element. A string among its children is always text, and never markup.
 * @param {string} tag
 * @param {Props} props Attributes, and handlers such as `onclick`.
 * @param {Children} children
 * @returns {Tag}
 */
export function h(tag, props, ...children) {
  return { tag, props, children: flatten(children) };
}

/**
 * What is left out becomes empty text, so that its siblings keep their places.
 * @param {Child} child
 * @returns {(Tag | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined) return [""];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * @param {Element} element
 * @param {Tag} wanted
 */
export function patch(element, wanted) {
  const before = shown.get(element)?.props ?? {};
  shown.set(element, wanted);
  for (const name of Object.keys({ ...before, ...wanted.props })) {
    if (wanted.props[name] !== before[name]) setProp(element, name, wanted.props[name]);
  }
  wanted.children.forEach((child, place) => {
    const node = nodeFor(element, place, child);
    if (typeof child !== "string") patch(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
  });
  while (element.childNodes.length > wanted.children.length) element.lastChild?.remove();
}

/**
 * The node at this place, replaced first if it is of the wrong kind.
 * @param {Element} parent
 * @param {number} place
 * @param {Tag | string} child
 */
function nodeFor(parent, place, child) {
  const old = parent.childNodes[place];
  const tag = typeof child === "string" ? undefined : child.tag;
  if (old && shown.get(old)?.tag === tag) return old;
  let node;
  if (tag === undefined) node = document.createTextNode("");
  else if (tag === "svg" || parent.namespaceURI === SVG) node = document.createElementNS(SVG, tag);
  else node = document.createElement(tag);
  if (old) old.replaceWith(node);
  else parent.append(node);
  return node;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (name === "paint" && typeof value === "function") value(element);
  else if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? null);
  else if (value === undefined || value === null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}

/**
 * Where a pointer is, in the units of the drawing that it is over.
 * @param {MouseEvent} event
 * @returns {[number, number]}
 */
export function pointerAt(event) {
  const svg = /** @type {SVGSVGElement} */ (/** @type {Element} */ (event.target).closest("svg"));
  const box = svg.getBoundingClientRect();
  const scale = svg.width.baseVal.value / box.width;
  return [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
}

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * A handler for keys: the arrows call `move`, and Enter or Space calls `press`.
 * @param {((right: number, down: number, target: Element) => void) | undefined} move
 * @param {() => void} [press]
 */
export function keys(move, press) {
  return (/** @type {KeyboardEvent} */ event) => {
    if (event.shiftKey || event.ctrlKey || event.metaKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && move) move(arrow[0], arrow[1], /** @type {Element} */ (event.currentTarget));
    else if ((event.key === "Enter" || event.key === " ") && press) press();
    else return;
    event.preventDefault();
  };
}
