// Starts the slides, and shrinks whatever is too large for its slide.

const SLIDE = { width: 1280, height: 720 };
const ROOM = { width: 1200, height: 640 }; // under the section's heading, and above the controls

/** @param {HTMLElement} idea */
function fit(idea) {
  const scale = Math.min(1, ROOM.height / idea.offsetHeight, ROOM.width / idea.scrollWidth);
  idea.style.scale = String(scale);
}

const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) fit(/** @type {HTMLElement} */ (target));
});
for (const idea of document.querySelectorAll(".idea:not(.gt-slide, :has(img))"))
  watcher.observe(idea);

const { Reveal, RevealNotes } = /** @type {Record<string, any>} */ (window);

// An explorable keeps plain keys to itself. A presenter's clicker sends PageDown and PageUp. The
// arrows turn the page too, unless the speaker has come to a control with Tab, or is typing.
let byPointer = false;
addEventListener("pointerdown", () => (byPointer = true), { capture: true });
addEventListener(
  "keydown",
  (event) => {
    if (event.key === "Tab") byPointer = false;
    const arrows = byPointer && !document.activeElement?.matches("input[type=text]");
    const forward = event.key === "PageDown" || (arrows && event.key === "ArrowRight");
    const back = event.key === "PageUp" || (arrows && event.key === "ArrowLeft");
    if (!forward && !back) return;
    event.preventDefault();
    event.stopPropagation();
    /** @type {HTMLElement} */ (document.activeElement).blur();
    if (forward) Reveal.next();
    else Reveal.prev();
  },
  { capture: true },
);

Object.assign(window, {
  MathJax: {
    tex: { packages: { "[-]": ["html", "require"] } }, // a formula can hold no link, and load nothing
    svg: { fontCache: "local" }, // so that a formula is whole when the notes' window copies it
    options: { ignoreHtmlClass: "reveal", processHtmlClass: "math", enableMenu: false },
  },
});
Reveal.initialize({
  ...SLIDE,
  margin: 0,
  center: false,
  hash: true, // so that a reload stays on its slide
  maxScale: 4,
  transition: "none",
  slideNumber: "c/t",
  scrollActivationWidth: null,
  plugins: [RevealNotes],
});
