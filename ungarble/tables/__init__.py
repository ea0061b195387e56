"""Verify printed tables cell by cell. docs/tables.md documents ``paper.table``."""

from ungarble.tables.layout import Keys, Layout, Place, Variant
lazy from ungarble.derivation.claims.table.errata import record_errata

__all__ = ["Keys", "Layout", "Place", "Variant", "record_errata"]
