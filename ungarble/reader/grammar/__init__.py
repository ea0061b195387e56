"""The recursive-descent parser. Its modules are mutually recursive."""
