// Ticking records in a list, and the bar of actions that appears for them.
(() => {
  const form = document.getElementById("selection"), page = document.querySelector("[data-select-page]"), every = form.elements._every;
  const boxes = [...document.querySelectorAll("[form=selection][name='ids[]']")];
  let last = null;

  const show = () => {
    const ticked = boxes.filter((box) => box.checked), whole = ticked.length === boxes.length;
    if (every && !whole) every.checked = false;
    if (page) Object.assign(page, { checked: whole, indeterminate: !whole && ticked.length > 0 });
    form.hidden = !ticked.length;
    // A stock move has a row for each of its lines.
    form.querySelector("[data-selected]").textContent = every?.checked ? "All selected" : `${new Set(ticked.map((box) => box.value)).size} selected`;
  };
  const tick = (some, checked) => {
    for (const box of some) box.checked = checked;
    show();
  };

  boxes.forEach((box, place) => box.addEventListener("click", ({ shiftKey }) => {
    const from = shiftKey ? last ?? place : place;
    tick(boxes.slice(Math.min(from, place), Math.max(from, place) + 1), box.checked);
    last = place;
  }));
  page?.addEventListener("change", () => tick(boxes, page.checked));
  every?.addEventListener("change", () => tick(boxes, true));
  form.querySelector("[data-select-none]").addEventListener("click", () => tick(boxes, false));
  // The back button restores the ticks.
  addEventListener("pageshow", show);
  show();
})();
