"""Classification of a relation whose sides differ."""
