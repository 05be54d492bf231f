// A pick list or a delivery note. Everything shown comes from the JSON as plain strings, and none of it is a price.
#import "paper.typ": *
#show: paper.with(d.title + " " + d.number)

#masthead()
#parties

#let tick = if d.ticks { (box(width: 4mm, height: 4mm, stroke: 0.6pt + quiet, baseline: 1pt),) } else { () }
#ruled(
  (auto, 1fr, ..(d.headings.slice(2) + tick).map(_ => auto)),
  d.headings + tick.map(_ => "Picked"),
  d.lines.map(line => line + tick),
  texts: 2,
)

#v(6mm)
#for remark in d.remarks { block(typed(remark)) }
#block(above: 18mm, breakable: false, grid(
  columns: d.signatures.map(_ => 1fr),
  gutter: 8mm,
  ..d.signatures.map(name => block(width: 100%, stroke: (top: 0.5pt + quiet), inset: (top: 5pt), caption(name))),
))
