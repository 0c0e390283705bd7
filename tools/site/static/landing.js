// Explorables and formulas draw after the jump to a section, and push it down the page. So the
// section is kept in view until the reader does something.

{
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const article = document.querySelector("article");
  if (target && article && visit?.type === "navigate") {
    const watcher = new ResizeObserver(() => target.scrollIntoView({ behavior: "instant" }));
    watcher.observe(article);
    for (const name of ["wheel", "pointerdown", "keydown", "hashchange"]) {
      addEventListener(name, () => watcher.disconnect(), { capture: true, once: true });
    }
  }
}
