"""Mutual exclusion for FLINT's and mpmath's working precisions, which all threads share."""

import os
import threading

# Held for a whole evaluation: it reads the precision at every step, and restores it at the end.
PRECISION_LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):  # a child must not inherit a lock held by another thread
    os.register_at_fork(
        before=PRECISION_LOCK.acquire,
        after_in_parent=PRECISION_LOCK.release,
        after_in_child=PRECISION_LOCK.release,
    )
