"""Conversion of HTML, reStructuredText and Word documents to Markdown."""
