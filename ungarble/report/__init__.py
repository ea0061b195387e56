"""Reports: a format-independent block model, and its LaTeX, PDF and HTML renderers."""
