// What all printed documents share.
#import "text.typ": *
#let ink = rgb("#1b2230")
#let quiet = rgb("#5b6475")
#let rule = 0.5pt + rgb("#d8dce4")
#let caption(body) = text(size: 7.5pt, fill: quiet, tracking: 0.04em, upper(body))
#let title(body) = text(size: 22pt, weight: "semibold", body)

#let paper(name, body) = {
  set document(title: name, author: d.sender.name)
  set text(size: 9.5pt, fill: ink)
  show: typeset
  set page(paper: d.paper, margin: (x: 20mm, top: 20mm, bottom: 24mm), footer: context text(size: 8pt, fill: quiet)[
    #name #h(1fr) Page #counter(page).display() of #counter(page).final().first()
  ])
  body
}

#let logo = if picture.len() > 0 { box(width: 45mm, align(right, image(picture, height: 18mm, fit: "contain", alt: "Logo"))) }

// An address often mixes directions, so its lines keep one edge.
#let party(heading, who) = stack(
  spacing: 0.65em,
  caption(heading),
  text(weight: "semibold", typed(who.name, rtl-side: left)),
  text(fill: quiet, typed(who.lines.join("\n"), rtl-side: left)),
)
#let parties = {
  v(8mm)
  grid(columns: (1fr, 1fr), gutter: 12mm, party("From", d.sender), party("To", d.recipient))
  v(8mm)
}

// The first `texts` columns are words, and the others figures.
#let ruled(columns, headings, rows, texts: 1) = table(
  columns: columns,
  align: (x, _) => if x < texts { left } else { right },
  inset: (x, _) => (left: if x == 0 { 0pt } else { 14pt }, right: 0pt, y: 7pt),
  stroke: (_, y) => (bottom: if y == 0 { 0.8pt + ink } else { rule }),
  table.header(..headings.map(caption)),
  ..rows.map(row => row.slice(0, texts).map(typed) + row.slice(texts)).flatten(),
)

#let muted-names(pairs) = pairs.map(((name, value)) => (text(fill: quiet, name), typed(value, rtl-side: left))).flatten()
// The title, its stamp and the facts under it, beside the logo.
#let masthead() = grid(
  columns: (1fr, auto),
  gutter: 12mm,
  [
    #title(d.title)
    #if d.stamp != "" {
      h(3mm)
      box(stroke: 0.8pt + quiet, radius: 2pt, inset: (x: 5pt, y: 3.5pt), baseline: -1pt, caption(d.stamp))
    }
    #v(1mm)
    #grid(columns: (auto, 1fr), column-gutter: 6mm, row-gutter: 2.2mm, ..muted-names(d.facts))
  ],
  logo,
)
#let summed(above, total, below) = align(right, block(breakable: false, table(
  columns: (auto, auto),
  align: (left, right),
  inset: (x, _) => (left: if x == 0 { 0pt } else { 28pt }, right: 0pt, y: 4.5pt),
  stroke: none,
  ..muted-names(above),
  ..if above.len() > 0 { (table.hline(stroke: rule),) },
  ..total.map(cell => pad(top: 3pt, text(size: 11.5pt, weight: "semibold", cell))),
  ..muted-names(below),
)))

#let how-to-pay = if d.payment != "" {
  block(width: 100%, fill: rgb("#f4f5f8"), radius: 3pt, inset: 10pt, above: 6mm)[
    #block(below: 0.65em, sticky: true, caption("How to pay"))
    #typed(d.payment)
  ]
}
