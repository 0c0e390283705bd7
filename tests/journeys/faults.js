// What is wrong with how a widget looks.
(root) => {
  const faults = [];
  const frame = root.getBoundingClientRect();
  const shown = (selector, from = root) =>
    [...from.querySelectorAll(selector)]
      .map((e) => [e, e.getBoundingClientRect()])
      .filter(([, box]) => box.width > 0);
  for (const [e, box] of shown("svg, text, button, input, p, table, .gt-disc, .gt-stat")) {
    if (box.left < frame.left - 1 || box.right > frame.right + 1)
      faults.push(`clipped: ${e.outerHTML.slice(0, 99)}`);
  }
  for (const [e] of shown("text, button, p, span, th, td")) {
    if (parseFloat(getComputedStyle(e).fontSize) < 10) faults.push(`too small: ${e.outerHTML}`);
  }
  for (const [svg] of shown("svg")) {
    const discs = shown(".gt-disc", svg).map(([, b]) => [
      b.x + b.width / 2,
      b.y + b.height / 2,
      b.width,
    ]);
    discs.forEach(([x, y, size], i) => {
      if (discs.slice(0, i).some(([a, b]) => Math.hypot(a - x, b - y) < size))
        faults.push(`node ${i} overlaps`);
    });
  }
  if (root.textContent.includes("It cannot be drawn")) faults.push(root.textContent);
  return faults;
};
