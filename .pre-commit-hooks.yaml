- id: ungarble
  name: ungarble
  description: Check the formulas of Markdown, LaTeX, reStructuredText and notebook files.
  entry: ungarble check --output-format concise
  language: python
  files: \.(md|markdown|qmd|[Rr]md|tex|rst|ipynb)$
  require_serial: true
