"""Detection of the packages and the program that recognition needs."""

import shutil
from importlib.util import find_spec

_MODULES = ("torch", "transformers")


def find_missing_requirement() -> str | None:
    """Return the advice for a scan if recognition is not installed, or else None."""
    missing = []
    if not all(map(find_spec, _MODULES)):
        missing.append("the ocr extra (pip install 'ungarble[ocr]')")
    if shutil.which("tesseract") is None:
        missing.append("the tesseract program (apt install tesseract-ocr)")
    if not missing:
        return None
    return (
        f"Reading a scan needs {' and '.join(missing)}. "
        "The Markdown that Marker or MinerU writes from it is read too"
    )
