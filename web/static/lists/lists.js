// The dialogs that filter and sort a list. Each adds one parameter to the page's address.
(() => {
  const filter = document.querySelector("[data-list-form=filter]"), sort = document.querySelector("[data-list-form=order_by]");
  const fields = new Map(JSON.parse(filter.dataset.fields).map(([key, label, type, operators, choices]) =>
    [key, { label, type, operators, choices: type === "yes_no" ? [["true", "Yes"], ["false", "No"]] : choices }]));
  const INPUTS = { number: "number", money: "number", date: "date", moment: "date" };
  // A view that is saved with one of these stays up to date.
  const DAYS = [["", "A date"], ["today", "Today"], ...[7, 30, 90, 365].map((days) => [`today-${days}`, `${days} days ago`]),
    ...[7, 30].map((days) => [`today+${days}`, `${days} days from today`])];

  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const options = (pairs) => pairs.map(([value, label]) => new Option(label, value));
  const labelled = (text, control) => make("div", { className: "field" }, make("label", { htmlFor: control.id }, text), control);

  const valueControls = ({ type, choices }, op) => {
    const many = op.endsWith("in");
    if (op.endsWith("empty")) return [];
    if (choices.length) {
      const boxes = choices.map(([value, label], place) => make("label", { className: "choice" },
        make("input", { type: many ? "checkbox" : "radio", name: "value", value, checked: !many && !place }), make("span", {}, label)));
      return [make("fieldset", { className: "field" }, make("legend", {}, "Value"), make("div", { className: "choices" }, ...boxes))];
    }
    const input = make("input", { id: "filter-value", name: "value", type: (!many && INPUTS[type]) || "text", step: "any", required: true, autocomplete: "off" });
    if (input.type !== "date") return [labelled(many ? "Values, with commas between" : "Value", input)];
    const day = make("select", { id: "filter-day", name: "value" }, ...options(DAYS)), date = labelled("Which date", input);
    day.addEventListener("change", () => (date.hidden = input.disabled = day.value !== ""));
    return [labelled("Value", day), date];
  };
  const showValue = () => {
    const { field, op } = filter.elements, typed = filter.querySelector("#filter-value");
    filter.querySelector("[data-value]").replaceChildren(...valueControls(fields.get(field.value), op.value));
    const input = filter.querySelector("#filter-value");
    if (input && typed?.type === input.type) input.value = typed.value;
  };
  const showOperators = () => {
    filter.elements.op.replaceChildren(...options(fields.get(filter.elements.field.value).operators));
    showValue();
  };
  const go = (form, value) => {
    const address = new URL(form.dataset.address, location);
    address.searchParams.append(form.dataset.listForm, value);
    location.assign(address);
  };

  for (const form of [filter, sort]) form?.elements.field.append(...options([...fields].map(([key, { label }]) => [key, label])));
  showOperators();
  filter.elements.field.addEventListener("change", showOperators);
  filter.elements.op.addEventListener("change", showValue);
  filter.addEventListener("submit", (event) => {
    event.preventDefault();
    const data = new FormData(filter), values = data.getAll("value").filter(Boolean);
    const hasComma = data.get("op").endsWith("in") && fields.get(data.get("field")).choices.length && values.some((value) => value.includes(","));
    go(filter, [data.get("field"), data.get("op"), hasComma ? JSON.stringify(values) : values.join(",")].filter(Boolean).join(":"));
  });
  // A report is sorted only by its headings.
  if (!sort) return;
  const [, way, sortedBy] = sort.dataset.now.match(/^(-?)(.*)/);
  if (fields.has(sortedBy)) [sort.elements.field.value, sort.elements.way.value] = [sortedBy, way];
  sort.addEventListener("submit", (event) => {
    event.preventDefault();
    go(sort, sort.elements.way.value + sort.elements.field.value);
  });
})();
