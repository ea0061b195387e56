"""The theory of vectors and matrices. Each is written out, at a small size, entry by entry."""
