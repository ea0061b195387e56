"""Convert a born-digital PDF to Markdown from its text layer.

The stages, in order: ``extraction``, ``composition``, ``structures``, ``rows``, ``atoms``,
``lines``, then ``markdown_writer``, which uses ``inline``, ``displays`` and ``latex_printer``.
"""
