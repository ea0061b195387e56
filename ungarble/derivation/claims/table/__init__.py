"""Claims about printed tables."""
