"""Deterministic seeds, so that a finding does not depend on the run."""

import hashlib


def derive_seed(claim_id: str) -> int:
    """Return a seed that depends only on ``claim_id``."""
    return int.from_bytes(hashlib.sha256(claim_id.encode(errors="replace")).digest()[:4], "big")
