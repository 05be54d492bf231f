const NOUNS = {
  sales_invoice: "Invoice", purchase_invoice: "Bill",
  sales_credit_note: "Credit note", purchase_credit_note: "Supplier's credit note",
};

// The caller may have asked for only some fields, so any of them can be missing.
function draw(invoice) {
  const money = (amount) => showMoney(amount, invoice.currency);
  const isCredit = invoice.type?.endsWith("credit_note"), isOpen = invoice.status === "approved";
  const open = isCredit ? "Not yet used" : invoice.overdue ? "Overdue" : "Awaiting payment";
  const closed = isCredit ? "Used" : invoice.written_off ? "Closed, with a write-off" : "Settled";
  const status = {draft: "Draft", void: "Void", approved: open, paid: closed}[invoice.status];
  const facts = [
    [invoice.type?.startsWith("purchase") ? "From" : "To", invoice.contact_name],
    ["Date", showDay(invoice.invoice_date)],
    ["Due", showDay(invoice.due_date)],
    ["Reference", invoice.reference],
  ];
  const sums = [
    ["Net", invoice.net_total],
    ...(invoice.taxes ?? []).filter((each) => each.tax).map((each) => [`Tax at ${showNumber(each.rate)}%`, each.tax]),
    ["Total", invoice.total, "strong"],
    ...(invoice.settlements ?? []).map((each) => [`${each.source === "invoice" ? each.label : showKey(each.source)}, ${showDay(each.date)}`, -Math.abs(each.amount)]),
    [isCredit ? "Left to use" : "Amount due", isOpen || invoice.status === "paid" ? invoice.amount_due : null, "strong"],
  ];
  return [
    el("header", {},
      el("div", {},
        el("h1", {}, [NOUNS[invoice.type], invoice.number].filter(Boolean).join(" ")),
        el("p", {className: invoice.overdue ? "bad" : "muted"}, status)),
      el("p", {className: "amount"}, money(invoice.total))),
    el("dl", {className: "facts"},
      facts.filter(([, value]) => value).map(([label, value]) => el("div", {}, el("dt", {}, label), el("dd", {}, value)))),
    ...drawLines(invoice, money),
    el("dl", {className: "sums"}, sums.filter(([, amount]) => amount != null).flatMap(([label, amount, style = ""]) =>
      [el("dt", {className: style}, label), el("dd", {className: `num ${style}`}, money(amount))])),
    invoice.notes && note(invoice.notes),
  ];
}

function drawLines({lines = [], line_count, prices_include_tax}, money) {
  const discount = (line) => (line.discount_percent ? `, less ${showNumber(line.discount_percent)}%` : "");
  const price = (line) => note(`${showNumber(line.quantity)} × ${money(line.unit_price)}${discount(line)}`);
  const columns = [["Description"], [prices_include_tax ? "Amount with tax" : "Amount", true]];
  const rows = lines.map((line) => [[line.description, price(line)], money(line.gross ?? line.net)]);
  return [
    rows.length > 0 && table("Lines", columns, rows),
    rows.length > 0 && line_count > rows.length && note(`These are ${rows.length} of its ${showNumber(line_count)} lines.`),
  ];
}
