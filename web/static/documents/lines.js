// The line editor. It does no arithmetic: the server works out every amount, as it will when the form is saved.
(() => {
  const editor = document.querySelector("[data-totals]"), form = editor?.closest("form");
  if (!form) return;
  let latest = 0, timer, unsaved = false, pricedIn = form.elements.currency?.value, repricing;

  async function totalsOf(body) {
    const html = await fetch(editor.dataset.totals, { method: "POST", body }).then((answer) => answer.text(), () => "");
    const answer = new DOMParser().parseFromString(html, "text/html");
    return new Map([...answer.querySelectorAll("[data-live]")].map((part) => [part.dataset.live, part]));
  }
  const fields = () => new URLSearchParams(new FormData(form));
  const prices = () => [...editor.querySelectorAll("[name$='.unit_price']")].filter((price) => price.value);
  const rowOf = (price) => price.name.replace(".unit_price", "");
  const fieldOf = (price, name) => form.elements[`${rowOf(price)}.${name}`];
  // "item", "price_list" or "supplier" for a saved price that was looked up. Otherwise it is empty.
  const sourceOf = (price) => fieldOf(price, "priced_as").value.split(":")[0];
  const allPrices = () => [...editor.querySelectorAll("[name$='.unit_price']")];

  async function refresh() {
    const mine = ++latest, parts = await totalsOf(fields());
    if (mine !== latest) return;
    // With no answer the amounts go blank, which is better than stale.
    for (const place of form.querySelectorAll("[data-live]")) {
      place.replaceChildren(...(parts.get(place.dataset.live)?.childNodes ?? []));
    }
    // A price that is left empty is looked up, and shows in its field until someone types over it.
    for (const price of allPrices()) {
      const found = parts.get(`${rowOf(price)}.price`)?.dataset.price;
      price.placeholder = found ?? "0.00";
      price.classList.toggle("looked-up", Boolean(found));
    }
  }

  // As in the tools: a price that was looked up follows its quantity, contact and date, and a typed one stays.
  function dropOutdatedPrices({ target }) {
    const ofAll = target.closest("[data-contact-field]") || /^(date|(invoice|quote|order)_date)$/.test(target.name);
    for (const price of allPrices()) {
      if (target === price || target.name === "prices_include_tax") fieldOf(price, "priced_as").value = "";
      const outdated = ofAll || target === fieldOf(price, "quantity");
      if (outdated && sourceOf(price) && !fieldOf(price, "origin_id")) price.value = "";
    }
  }

  // A rate belongs to its currency, and the workspace's own has none.
  function showRate() {
    for (const part of form.querySelectorAll("[data-foreign]")) {
      part.hidden = form.elements.currency.value === form.dataset.currency;
    }
  }
  function currencyChanged() {
    const before = fields();
    before.set("currency", pricedIn);
    pricedIn = form.elements.currency.value;
    for (const field of form.querySelectorAll("[data-foreign] input")) field.value = "";
    showRate();
    repricing = reprice(before).finally(() => (repricing = null));
  }

  // A price that was looked up is emptied, so that the server converts it. One of unknown source was, if the line came
  // to the same amount without it. Any other was typed, and the user is shown that its number now means another currency.
  async function reprice(before) {
    for (const price of allPrices().filter(sourceOf)) price.value = "";
    const ofItems = prices().filter((price) => fieldOf(price, "priced_as").value);
    for (const price of allPrices()) fieldOf(price, "priced_as").value = "";
    const without = new URLSearchParams(before);
    for (const price of ofItems) for (const name of [price.name, `${rowOf(price)}.priced_as`]) without.set(name, "");
    const [typed, listed] = ofItems.length ? await Promise.all([totalsOf(before), totalsOf(without)]) : [];
    for (const price of ofItems) {
      const amount = typed.get(rowOf(price))?.textContent;
      const unchanged = price.value === before.get(price.name);
      if (unchanged && amount && amount === listed.get(rowOf(price))?.textContent) price.value = "";
    }
    const notice = editor.querySelector("[data-typed-prices]");
    notice.hidden = !prices().length;
    notice.querySelector("strong").textContent = pricedIn;
    changed();
  }

  function changed() {
    unsaved = true;
    clearTimeout(timer);
    timer = setTimeout(refresh, 200);
  }

  // A stated tax belongs to the figures that it was stated for.
  function dropStatedTax({ target }) {
    const ofAll = ["currency", "prices_include_tax"].includes(target.name);
    if (!ofAll && !/\.(quantity|unit_price|discount_percent|tax_type)$/.test(target.name)) return;
    for (const stated of (ofAll ? form : target.closest("tr")).querySelectorAll("[data-stated-tax]")) stated.remove();
  }

  form.addEventListener("input", dropStatedTax);
  form.addEventListener("change", dropStatedTax);
  form.addEventListener("input", dropOutdatedPrices);
  form.addEventListener("picked", dropOutdatedPrices);
  form.addEventListener("input", changed);
  form.addEventListener("change", ({ target }) => {
    if (target.name === "currency") currencyChanged();
    if (target.name.endsWith(".tax_type")) form.elements[target.name.replace("tax_type", "tax_rate")].value = "";
    changed();
  });
  form.addEventListener("picked", ({ target, detail }) => {
    const currency = form.elements.currency, theirs = detail.currency ?? form.dataset.currency;
    // Once there are prices, another currency would change what they mean.
    const priced = prices().length || allPrices().some(sourceOf);
    if (target.closest("[data-contact-field]") && currency && theirs && !priced && currency.value !== theirs) {
      currency.value = theirs;
      currencyChanged();
    }
    // A picker on a line fills the line's other fields from its choice's `fill`.
    for (const [name, value] of Object.entries(detail.fill ?? {})) {
      const field = target.closest("tr")?.querySelector(`[name$=".${name}"]`);
      if (!field) continue;
      field.value = value;
      field.dispatchEvent(new Event("change", { bubbles: true }));
    }
  });
  form.addEventListener("submit", (event) => {
    unsaved = false;
    if (!repricing) return;
    event.preventDefault();
    repricing.then(() => form.requestSubmit(event.submitter));
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  // A field that is refused must not be out of sight.
  if (editor.querySelector(".more [aria-invalid]")) editor.querySelector("[data-more]").checked = true;
  showRate();
  refresh();
})();
