// The downloaded figure: the parts of panel.html, from the data that figure.py writes.
#let data = json(bytes(sys.inputs.figure))
#let grey = rgb("#5b5f77")
#let rule = rgb("#8a8fa8")
#let (widest, tallest, beside) = (450pt, 420pt, 320pt)

#set page(width: auto, height: auto, margin: 16pt, fill: white)
#set text(font: data.families, size: 11pt, fill: rgb("#1b1d2e"), top-edge: 0.8em, bottom-edge: -0.2em)
#set par(leading: 0.35em, spacing: 0pt)
#set block(spacing: 0pt)
#show regex("\S{30,}"): run => run.text.clusters().join(sym.zws) // or it would run off the page

#let small(body) = text(8.5pt, grey, body)
#let heavy(size, body) = text(size, stroke: 0.025em + rgb("#1b1d2e"), body) // only regular weights are shipped

// Places a body at a fraction of its container, slid by the same fraction of itself so that it stays inside.
#let slid(x, y, body) = context {
  let size = measure(body)
  place(top + left, dx: x * 100% - x * size.width, dy: y * 100% - y * size.height, body)
}

#let heat-legend = box(width: 150pt, align(left, stack(
  spacing: 2pt,
  small(data.heat.legend),
  rect(width: 100%, height: 5pt, radius: 2pt, fill: gradient.linear(..data.heat.stops.map(rgb), space: rgb)),
  box(width: 100%, height: 9pt, for (at, label) in data.heat.ticks { slid(at, 0, small(label)) }),
)))

#let picture-size(panel) = {
  let (width, height) = panel.size
  let scale = calc.min(widest / width, tallest / height)
  (calc.max(width * scale, 1pt), calc.max(height * scale, 1pt))
}

#let picture(panel) = {
  let (width, height) = picture-size(panel)
  block(width: width, height: height, {
    block(radius: 6pt, clip: true, image(bytes(panel.svg), width: width, height: height, fit: "stretch"))
    for pin in panel.pins {
      slid(pin.x, pin.y, box(fill: rgb(pin.colour), radius: 8pt, inset: (x: 6pt, y: 2.5pt), heavy(9.5pt, pin.text)))
    }
  })
  v(6pt)
  grid(
    columns: (1fr, auto),
    align: horizon,
    gutter: 10pt,
    stack(spacing: 3pt, heavy(10pt, panel.title), ..if panel.note != "" { (small(panel.note),) }),
    if panel.legend == "heat" { heat-legend },
  )
}

#let caption(panel) = block(width: 100%, {
  set text(14pt, dir: if panel.rtl { rtl } else { ltr })
  set par(leading: 0.7em)
  set highlight(top-edge: 1em, bottom-edge: -0.35em, extent: 1pt, radius: 2pt)
  par(for piece in panel.caption {
    if piece.kind == "plain" {
      piece.text
    } else if piece.kind == "not found" {
      underline(stroke: (paint: rule, dash: "dashed"), offset: 0.3em, evade: false, piece.text + " " + box(small("not found")))
    } else {
      highlight(fill: rgb(piece.colour).transparentize(100% - piece.strength * 100%), piece.text)
    }
  })
})

#let score-scale(panel) = {
  let row = 13pt
  let column(cells) = grid(rows: row, align: horizon, ..cells)
  grid(
    columns: (auto, 1fr, auto),
    gutter: 6pt,
    column(panel.bands.map(band => small(band.label))),
    block(width: 100%, height: row * panel.bands.len(), {
      for (index, band) in panel.bands.enumerate() {
        let (middle, width) = ((index + 0.5) * row, (band.end - band.start) * 100%)
        place(dy: middle, line(length: 100%, stroke: 0.4pt + rule))
        place(dx: band.start * 100%, dy: middle - 3pt, rect(width: width, height: 6pt, radius: 3pt, fill: rgb(band.colour)))
      }
      place(dx: panel.place * 100%, line(angle: 90deg, length: 100%, stroke: 1.5pt))
    }),
    column(panel.bands.map(band => small(band.ends.join(" to ")))),
  )
}

#let score(panel) = block(
  width: 100%,
  inset: 10pt,
  stroke: (left: 3pt + rgb(panel.colour), rest: 0.5pt + rule.lighten(50%)),
  stack(
    spacing: 6pt,
    [#heavy(13pt, panel.reading.verdict) #h(1fr) #panel.figures.map(((name, value)) => [#name #heavy(11pt, value)]).join([ · ])],
    ..if panel.reading.missing != "" { (heavy(11pt, panel.reading.missing),) },
    text(10pt, grey, panel.reading.reason),
    ..if panel.bands != () { (score-scale(panel), small(panel.scale)) },
    ..panel.warnings.map(warning => block(width: 100%, inset: 5pt, radius: 3pt, fill: rgb("#f59e0b22"), text(10pt, warning))),
  ),
)

#let words(panel) = stack(caption(panel), 14pt, score(panel), 8pt, small("Run: " + data.run + ". " + panel.credit))
#let width = calc.max(picture-size(data.panels.first()).first(), beside)
#let count = data.panels.len()

#if data.better != "" { block(below: 12pt, heavy(14pt, data.better)) }
#grid(
  columns: if count == 1 { (width, beside) } else { (width,) * count },
  column-gutter: 22pt,
  row-gutter: 12pt,
  ..data.panels.map(picture),
  ..data.panels.map(words),
)
