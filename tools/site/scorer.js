// How Sphinx ranks what a search finds: an entry of that very name, then the lessons, and the benchmarks last.

Object.assign(window, {
  Scorer: {
    /** @param {[string, string, string, string, number]} result Its page, title, anchor, and fifth its score. */
    score([page, title, anchor, , score]) {
      const asked = new URLSearchParams(location.search).get("q")?.trim();
      const isEntry = page.startsWith("api/") && anchor.startsWith("#gtutor.");
      if (isEntry && `.${title}`.endsWith(`.${asked}`)) return score + 100;
      if (page.startsWith("notebooks/")) return score + 20;
      return page === "docs/benchmarks" ? score - 100 : score;
    },
    // Sphinx wants all its own weights again.
    objNameMatch: 11,
    objPartialMatch: 6,
    objPrio: { 0: 15, 1: 5, 2: -5 },
    objPrioDefault: 0,
    title: 15,
    partialTitle: 7,
    term: 5,
    partialTerm: 2,
  },
});
