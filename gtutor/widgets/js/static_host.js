// Runs an explorable's module on a page with no kernel. Its source stands in the page, since
// browsers refuse to import a module from a file:// address.

for (const script of document.querySelectorAll("script.gtutor-state:not([data-started])")) {
  script.setAttribute("data-started", "");
  const { source, data } = JSON.parse(script.textContent ?? "");
  const address = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  import(address).then((module) =>
    module.default.render({ model: { get: () => data }, el: script.parentElement }),
  );
}
