// Everything shown comes from the JSON as plain strings, so nothing that a user typed is read as markup.
#import "paper.typ": *
#show: paper.with(d.title + " " + d.number)

#masthead()
#parties

#let shown = (
  ("description", "Description"),
  ("quantity", "Quantity"),
  ("price", "Unit price"),
  ..if d.lines.any(line => line.discount != "") { (("discount", "Discount"),) },
  ..if d.tax_heading != "" { (("tax", d.tax_heading),) },
  ("net", "Amount " + d.currency),
)
#ruled(
  (1fr, ..shown.slice(1).map(_ => auto)),
  shown.map(((_, heading)) => heading),
  d.lines.map(line => shown.map(((key, _)) => line.at(key))),
)
#summed(d.sums, ("Total", d.total), d.settled)

#v(6mm)
#for remark in d.remarks { block(typed(remark)) }
#how-to-pay
#if d.footer != "" { block(above: 6mm, text(size: 8.5pt, fill: quiet, typed(d.footer))) }
