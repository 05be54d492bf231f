// `forms.picker`: a combobox that searches as one types. It fires "picked", with the chosen item as its detail.
// Before it shows what it found it fires "listing", whose detail is the list. An item added there has an `act` to run.
(() => {
  const parts = (picker) => picker.children;
  const pickerOf = (event) => event.target.matches?.(".picker [role=combobox]") && event.target.parentElement;
  let latest = 0, timer;

  function close(picker) {
    const [, input, list] = parts(picker);
    latest++;
    list.togglePopover(false);
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  function place(picker) {
    const [, input, list] = parts(picker), box = input.getBoundingClientRect(), width = Math.max(box.width, 260);
    const below = innerHeight - box.bottom, upward = below < 180 && box.top > below;
    Object.assign(list.style, {
      width: `${width}px`,
      left: `${Math.min(box.left, innerWidth - width - 8)}px`,
      top: upward ? "auto" : `${box.bottom + 4}px`,
      bottom: upward ? `${innerHeight - box.top + 4}px` : "auto",
      maxHeight: `${Math.min(340, (upward ? box.top : below) - 12)}px`,
    });
  }

  function mark(picker, option) {
    const [, input, list] = parts(picker);
    for (const other of list.children) other.ariaSelected = String(other === option);
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  function choose(picker, item) {
    if (item.act) return item.act();
    const [value, input] = parts(picker);
    value.value = item.value;
    input.value = item.label;
    input.setCustomValidity("");
    close(picker);
    picker.dispatchEvent(new CustomEvent("picked", { bubbles: true, detail: item }));
    value.dispatchEvent(new Event("change", { bubbles: true }));
  }

  async function search(picker) {
    const [value, input, list] = parts(picker), mine = ++latest, url = new URL(picker.dataset.source, location);
    url.searchParams.set("query", value.value ? "" : input.value);
    const response = await fetch(url), items = response.ok ? await response.json() : [];
    if (mine !== latest || document.activeElement !== input) return;
    const found = items.length;
    picker.dispatchEvent(new CustomEvent("listing", { bubbles: true, detail: items }));
    list.replaceChildren(...(items.length ? items : [{ hint: "Nothing matches." }]).map((item, index) => {
      const option = Object.assign(document.createElement("li"), { id: `${list.id}-${index}`, role: "option", item });
      option.append(item.label ?? "", Object.assign(document.createElement("small"), { textContent: item.hint ?? "" }));
      return option;
    }));
    place(picker);
    list.togglePopover(true);
    input.ariaExpanded = "true";
    if (found && input.value && !value.value) mark(picker, list.firstChild);
  }

  document.addEventListener("input", (event) => {
    const picker = pickerOf(event);
    if (!picker) return;
    parts(picker)[0].value = "";
    // Otherwise a name that was typed but not picked would be dropped without a word.
    event.target.setCustomValidity(event.target.value ? "Pick one from the list, or empty this field." : "");
    clearTimeout(timer);
    timer = setTimeout(() => search(picker), 120);
  });
  document.addEventListener("click", (event) => pickerOf(event) && search(pickerOf(event)));
  document.addEventListener("focusout", (event) => pickerOf(event) && close(pickerOf(event)));
  for (const moved of ["scroll", "resize"]) addEventListener(moved, () => {
    const list = document.querySelector(".picker :popover-open");
    if (list) place(list.parentElement);
  }, true);

  document.addEventListener("mousedown", (event) => {
    const list = event.target.closest(".picker ul"), item = event.target.closest("li")?.item;
    if (!list) return;
    event.preventDefault();
    if (item?.label) choose(list.parentElement, item);
  });

  document.addEventListener("keydown", (event) => {
    const picker = pickerOf(event);
    if (!picker) return;
    const list = parts(picker)[2], current = list.querySelector("[aria-selected=true]");
    if (!list.matches(":popover-open")) return event.key === "ArrowDown" && search(picker);
    if (event.key === "ArrowDown") mark(picker, current?.nextSibling ?? list.firstChild);
    else if (event.key === "ArrowUp") mark(picker, current?.previousSibling ?? list.lastChild);
    else if (event.key === "Escape") close(picker);
    else if (["Enter", "Tab"].includes(event.key) && current?.item.label) choose(picker, current.item);
    else return;
    if (event.key !== "Tab") event.preventDefault();
  });
})();
