// The kit's behaviour, all by data attributes: the content security policy allows no inline script.
(() => {
  const on = (type, selector, handle, capture = false) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, capture);

  document.addEventListener("htmx:config:request", (event) => {
    const token = document.querySelector("meta[name=csrf-token]");
    if (token) event.detail.ctx.request.headers["X-CSRF-Token"] = token.content;
  });

  on("click", "[data-open]", (button) => {
    const dialog = document.getElementById(button.dataset.open), form = dialog.querySelector("form");
    // One dialog can serve every row of a table: data-fill is a JSON object of its fields' values.
    for (const [name, value] of Object.entries(JSON.parse(button.dataset.fill ?? "{}"))) {
      if (form.elements[name]) form.elements[name].value = value;
    }
    dialog.showModal();
  });
  on("click", "[data-close]", (button) => button.closest("dialog").close());
  on("click", ".toast", (toast) => toast.remove());

  const closeMenus = (except) => {
    for (const menu of document.querySelectorAll(".menu[open]")) if (menu !== except) menu.open = false;
  };
  document.addEventListener("click", (event) => closeMenus(event.target.closest(".menu > summary")?.parentElement));
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
  // A table scrolls sideways, which would clip a menu inside it, and on a phone a menu could leave the screen.
  on("toggle", ".menu.right[open]", (menu) => {
    const button = menu.getBoundingClientRect(), list = menu.lastElementChild;
    const top = Math.min(button.bottom + 4, innerHeight - list.offsetHeight - 8);
    const left = Math.max(button.right - list.offsetWidth, 8);
    Object.assign(list.style, { position: "fixed", inset: `${top}px auto auto ${left}px` });
    addEventListener("scroll", () => closeMenus(), { once: true });
  }, true);

  on("click", "[data-copy]", async (button) => {
    const label = button.lastElementChild;
    if (button.dataset.label) return;
    button.dataset.label = label.textContent;
    try {
      await navigator.clipboard.writeText(button.dataset.copy);
      label.textContent = "Copied";
    } catch {
      // Browsers give the clipboard only to HTTPS and localhost.
      getSelection().selectAllChildren(button.previousElementSibling ?? button);
      label.textContent = "Press Ctrl-C";
    }
    setTimeout(() => {
      label.textContent = button.dataset.label;
      delete button.dataset.label;
    }, 2000);
  });

  // A date field changes with every digit typed and every month browsed, so such a change waits for Enter, for the
  // Apply button that it reveals, or for the focus to leave. A period that ends before it begins waits too.
  const DATE_FILTER = "[data-autosubmit] [type=date]";
  const isBrowsing = (field) => CSS.supports("selector(:open)") && field.matches(":open");
  on("keydown", DATE_FILTER, (field) => (field.dataset.typed = ""));
  on("pointerdown", DATE_FILTER, (field) => delete field.dataset.typed);
  on("change", "[data-autosubmit]", (form, { target }) => {
    if (target.type !== "date") return form.requestSubmit();
    const from = form.elements.date_from, to = form.elements.date_to ?? form.elements.as_at;
    if (from && to) to.setCustomValidity(to.value && to.value < from.value ? "The period cannot end before it begins." : "");
    const apply = form.querySelector("[data-apply]");
    apply.className = "button small primary";
    apply.tabIndex = 0;
    form.dataset.changed = "";
    if (!("typed" in target.dataset) && !isBrowsing(target) && form.checkValidity()) form.requestSubmit();
  });
  on("focusout", "[data-autosubmit][data-changed]", (form, { relatedTarget: next }) => {
    // Moving to the other date, clicking a link and switching to another window are not ways to say "done".
    const goesOn = next?.matches(`${DATE_FILTER}, a:hover, button:hover`) || !document.hasFocus();
    if (!goesOn && form.checkValidity()) form.requestSubmit();
  });

  // After Back, the browser restores what was last typed, although the list below was not narrowed by it.
  addEventListener("pageshow", ({ persisted }) => {
    for (const form of document.querySelectorAll("form.filters")) {
      // A page that is loaded again gets its values back only if they may be completed.
      form.autocomplete = "off";
      if (persisted) form.reset();
    }
  });

  // A second click would be a replay, which shows no secret. The form frees itself in case the answer is a download.
  on("submit", "form[method=post]", (form, event) => {
    if (event.defaultPrevented) return;
    if (form.ariaBusy === "true") return event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 4000);
  });

  const changed = (rows) => rows.dispatchEvent(new Event("input", { bubbles: true }));
  on("click", "[data-add-row]", (button) => {
    const rows = button.closest("[data-rows]"), index = rows.dataset.rows++, body = rows.querySelector("tbody");
    const html = rows.querySelector("template").innerHTML.replaceAll("__row__", index);
    body.insertAdjacentHTML("beforeend", html.replace(/"field-(\w+-\d+)/g, `"field-$1-${index}`));
    htmx.process(body.lastElementChild);
    body.lastElementChild.querySelector("input:not([type=hidden]), select, textarea").focus();
    changed(rows);
  });
  on("click", "[data-remove-row]", (button) => {
    const rows = button.closest("[data-rows]");
    button.closest("tr").remove();
    rows.querySelector("[data-add-row]").focus();
    changed(rows);
  });

  const settle = () => {
    for (const dialog of document.querySelectorAll("dialog[data-opened]")) {
      delete dialog.dataset.opened;
      dialog.showModal();
    }
    for (const toast of document.querySelectorAll(".toast")) setTimeout(() => toast.remove(), 7000);
  };
  document.addEventListener("htmx:after:swap", settle);
  settle();
  document.querySelector("[aria-invalid]")?.focus();
})();
