"""Formula typesetting: LaTeX is parsed against an allowlist and then regenerated."""
