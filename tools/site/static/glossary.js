// The glossary at work: a term's meaning at its first use in a lesson, and above a search's results.

{
  /** @typedef {{ names: string[], meaning: string, lesson: number, section: string, address: string }} Term */

  const globals = /** @type {Record<string, any>} */ (window);
  /** @type {Term[]} */
  const terms = globals.GTUTOR_TERMS;
  const root = document.documentElement.dataset.content_root;
  const NO_PROSE =
    "a, button, code, pre, summary, th, h1, h2, h3, .math, .cell, [data-module], .meaning";

  /** @type {(term: Term, tag: string) => HTMLElement} */
  function meaningOf(term, tag) {
    const box = document.createElement(tag);
    box.className = "meaning";
    box.innerHTML = `<b></b> <span class="math">${term.meaning}</span> <a></a>`;
    const [name, , link] = box.children;
    name.textContent = `${term.names.join(", ")}.`;
    link.textContent = `Taught in lesson ${term.lesson}: ${term.section}`;
    link.setAttribute("href", root + term.address);
    return box;
  }

  /** @type {(name: string) => RegExp} An abbreviation must match in its capitals too. */
  const patternOf = (name) =>
    new RegExp(
      `(?<![\\w-])${name.replaceAll(" ", "\\s+")}s?(?![\\w-])`,
      /[A-Z]{2}/.test(name) ? "" : "i",
    );

  /** @type {(article: Element, term: Term, id: string) => void} */
  function markFirstUse(article, term, id) {
    const patterns = term.names.map(patternOf);
    const texts = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const text = /** @type {Text} */ (texts.currentNode);
      const parent = text.parentElement;
      if (!parent?.closest("p, li") || parent.closest(NO_PROSE)) continue;
      const found = patterns.map((pattern) => pattern.exec(text.data)).find(Boolean);
      if (!found) continue;
      const word = text.splitText(found.index);
      word.splitText(found[0].length);
      const button = Object.assign(document.createElement("button"), { className: "term" });
      const meaning = Object.assign(meaningOf(term, "span"), { id, popover: "auto" });
      button.setAttribute("popovertarget", id);
      word.replaceWith(button, meaning);
      button.append(word);
      return;
    }
  }

  const article = document.querySelector("article");
  const lesson = location.pathname.match(/notebooks\/(\d\d)_\w+\.html$/)?.[1];
  if (article && lesson) {
    // Before a word has been taught, it has its everyday meaning.
    const known = terms.filter((term) => term.lesson <= Number(lesson));
    const longestFirst = known.sort((a, b) => b.names[0].length - a.names[0].length);
    for (const [i, term] of longestFirst.entries()) markFirstUse(article, term, `meaning-${i}`);
  }

  const results = document.getElementById("search-results");
  if (results) {
    const words = (/** @type {string} */ text) => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
    const asked = words(new URLSearchParams(location.search).get("q") ?? "");
    const fits = (/** @type {string} */ name) =>
      words(name).join("") === asked.join("") || // with or without its hyphen
      asked.every((word) => words(name).some((own) => own.startsWith(word) || word === `${own}s`));
    const found = asked.length ? terms.filter((term) => term.names.some(fits)) : [];
    results.before(...found.map((term) => meaningOf(term, "p")));
    // A summary is cut from the page itself, which a browser will not fetch from a folder.
    // @ts-expect-error Sphinx declares this constant in a script of its own.
    DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
  }
}
