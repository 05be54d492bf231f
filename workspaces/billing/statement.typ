// The data is only ever shown as strings, never evaluated as markup.
#import "text.typ": *
#let grey = rgb("#5b6475")

#set document(title: "Credit statement, " + d.month)
#show: typeset
#set text(size: 9.5pt, number-width: "tabular")
#set page(margin: 20mm, numbering: "1 / 1")
#show link: set text(fill: rgb("#4144cf"))

#text(size: 20pt, weight: "semibold")[Credit statement]

#block(below: 0.65em, typed(d.workspace, rtl-side: left))
#text(fill: grey)[#d.month, in the time zone #d.timezone]
#v(5mm)

#table(
  columns: (18mm, 1fr, 22mm, 28mm),
  align: (left, left, right, right),
  inset: (x: 1mm, y: 2.6mm),
  stroke: (_, _) => (bottom: 0.5pt + rgb("#d8dce4")),
  table.header(..("Date", "Description", "Charges", "Credits").map(name => text(fill: grey, name))),
  [], strong[Opening balance], [], strong(d.opening),
  ..d.movements.map(((day, description, credits)) => (day, typed(description), [], credits)).flatten(),
  ..d.lines.map(((tool, quantity, address, charges, credits)) => (
    [], link(address, tool) + if quantity != "" { linebreak() + text(fill: grey, quantity) }, charges, credits,
  )).flatten(),
  [], strong[Closing balance], [], strong(d.closing),
)

#text(fill: grey, size: 8pt)[This is a record of credits, not a tax invoice. Receipts for payments are on the Plan page.]
