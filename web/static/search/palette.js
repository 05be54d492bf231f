// Ctrl-K. The server finds and orders the hits; this only shows them and follows the keys.
(() => {
  const dialog = document.getElementById("palette"), input = dialog.querySelector("input");
  const results = document.getElementById("palette-results");
  const hits = () => [...results.querySelectorAll("a")];
  const marked = () => results.querySelector("[aria-selected=true]");
  let latest = 0, timer, searching;

  function mark(hit) {
    for (const other of hits()) other.ariaSelected = String(other === hit);
    input.setAttribute("aria-activedescendant", hit?.id ?? "");
    hit?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    const mine = ++latest, url = `${dialog.dataset.source}?${new URLSearchParams({ query: input.value })}`;
    timer = null;
    const html = await fetch(url).then((answer) => answer.text(), () => "");
    if (mine !== latest) return;
    const groups = new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-hits]");
    const failed = Object.assign(document.createElement("p"), { textContent: "The search failed. Reload the page." });
    results.replaceChildren(...(groups.length ? groups : [failed]));
    results.scrollTop = 0;
    mark(hits()[0]);
  }

  function open() {
    if (!dialog.open) dialog.showModal();
    input.select();
    searching = search();
  }

  for (const button of document.querySelectorAll("[data-palette]")) button.addEventListener("click", open);
  document.addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    open();
  });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => (searching = search()), 120);
  });
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      mark(hits().at((hits().indexOf(marked()) + step) % hits().length));
    } else if (event.key === "Enter" && !event.isComposing) {
      // A quick typist means the hits for all that they typed, not those still showing.
      if (timer) {
        clearTimeout(timer);
        searching = search();
      }
      await searching;
      marked()?.click();
    }
  });
  results.addEventListener("mousemove", (event) => event.target.closest("a") && mark(event.target.closest("a")));
})();
