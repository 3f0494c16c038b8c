// Quarto's Typst output expects these names. Everything is numbered within its chapter.
#let accent = rgb("#0b5a8a")
#let in-appendix = state("in-appendix", false)
#let chapter-pattern(place) = if in-appendix.at(place) { "A.1" } else { "1.1" }
#let number-at(place, count) = {
  let chapter = counter(heading).at(place).first()
  if chapter == 0 { str(count) } else { numbering(chapter-pattern(place), chapter, count) }
}

#let equation-numbering = count => [(#number-at(here(), count))]
#let callout-numbering = count => number-at(here(), count)
#let subfloat-numbering(parent, count) = number-at(here(), parent) + numbering("a", count)

#let theorem-inherited-levels = 1
#let theorem-numbering = chapter-pattern
