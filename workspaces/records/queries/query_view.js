const MOST_BARS = 24;

function draw({columns, rows, totals, truncated, currency, notes}, query) {
  // A SKU or a postcode can look like a number, but only what was totalled or sent as a number is one.
  const isFigure = columns.map((name, at) => name in totals || rows.some((row) => typeof row[at] === "number"));
  // All the figures of a column get the same number of decimals, so that they line up.
  const decimals = columns.map((_, at) => Math.max(0, ...rows.map((row) => String(row[at]).split(".")[1]?.length ?? 0)));
  const cell = (value, at) => {
    if (typeof value === "number") return showNumber(value, {minimumFractionDigits: Math.min(decimals[at] && Math.max(decimals[at], 2), 6)});
    return Array.isArray(value) ? value.join(", ") : typeof value === "boolean" ? (value ? "Yes" : "No") : value ?? "";
  };
  const groups = [query.group_by ?? []].flat().length;
  const sums = columns.map((name, at) => (name in totals ? cell(totals[name], at) : at ? "" : truncated ? "All that match" : "Total"));
  const hasSums = rows.length > 1 && columns.some((name) => totals[name] != null);
  return [
    el("h1", {}, showKey(query.dataset ?? "result")),
    groups > 0 && rows.length > 1 && drawChart(columns, rows, groups, cell),
    rows.length
      ? table("Result", columns.map((name, at) => [showKey(name), isFigure[at]]), rows.map((row) => row.map(cell)), hasSums && sums)
      : note("Nothing matches."),
    truncated && note(`These are the first ${showNumber(rows.length)} rows. More match.`),
    ...notes.map(note),
    isFigure.includes(true) && !columns.includes("currency") && note(`Amounts with no currency of their own are in ${currency}.`),
  ];
}

function drawChart(columns, rows, groups, cell) {
  const charted = rows.slice(0, MOST_BARS);
  const measures = [...columns.keys()].filter((at) => at >= groups && charted.some((row) => typeof row[at] === "number"));
  // Bars of dollars beside bars of yen would mislead.
  const currencies = new Set(charted.map((row) => row[columns.indexOf("currency")]));
  if (!measures.length || currencies.size > 1) return null;
  const bars = el("div", {className: "chart"});
  const plot = (at) => {
    const values = charted.map((row) => row[at] ?? 0);
    const low = Math.min(0, ...values), span = Math.max(0, ...values) - low || 1;
    const percent = (length) => `${(100 * length) / span}%`;
    bars.replaceChildren(...charted.flatMap((row, place) => {
      const value = values[place], bar = el("div", {className: value < 0 ? "bar below" : "bar"});
      Object.assign(bar.style, {width: percent(Math.abs(value)), marginLeft: percent(Math.min(value, 0) - low)});
      const name = row.slice(0, groups).map((group, column) => cell(group, column) || "None").join(", ");
      return [el("span", {className: "name", title: name}, name), el("div", {}, bar), el("span", {className: "num"}, cell(row[at], at))];
    }));
  };
  plot(measures[0]);
  const choice = el("select", {ariaLabel: "Figure to chart", onchange: () => plot(Number(choice.value))},
    measures.map((at) => el("option", {value: at}, showKey(columns[at]))));
  return el("figure", {},
    el("figcaption", {}, measures.length > 1 ? choice : showKey(columns[measures[0]]),
      rows.length > charted.length && el("span", {className: "muted"}, ` for the first ${charted.length} rows`)),
    bars);
}
