"""Recognition of words with the Tesseract program."""

import os
import subprocess
from dataclasses import dataclass

from PIL import Image, ImageOps

from ungarble.documents.ocr.cache import compute_key, encode_png, load_entry, store_entry
from ungarble.documents.ocr.page_image import EM, Rectangle
from ungarble.errors import InputError

_TIMEOUT = 300  # seconds
# Mode 6 reads one column of text.
_COMMAND = ("tesseract", "stdin", "stdout", "--psm", "6", "--dpi", "300", "-l", "eng", "tsv")


@dataclass(frozen=True)
class Word:
    text: str
    confidence: float  # from 0 to 100
    bounds: Rectangle


def recognize_words(page: Image.Image, column: Rectangle) -> list[Word]:
    """Return the words inside ``column``, with their bounds on ``page``."""
    png = encode_png(ImageOps.expand(page.crop(column), EM, 255))
    key = compute_key(_COMMAND, png)
    if (table := load_entry(key)) is None:
        store_entry(key, table := _run_tesseract(png))
    words = []
    for row in table.splitlines()[1:]:
        *_, x, y, width, height, confidence, text = row.split("\t")
        if text.strip():
            left, top = column.left + int(x) - EM, column.top + int(y) - EM
            bounds = Rectangle(left, top, left + int(width), top + int(height))
            words.append(Word(text.strip(), float(confidence), bounds))
    return words


def _run_tesseract(png: bytes) -> str:
    # Its threads spin, which makes it slower on a machine with few cores.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        process = subprocess.run(
            _COMMAND, input=png, capture_output=True, timeout=_TIMEOUT, env=environment, check=False
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"tesseract exceeded its timeout of {_TIMEOUT} s") from None
    if process.returncode:
        raise InputError(f"tesseract failed: {process.stderr.decode(errors='replace').strip()}")
    return process.stdout.decode()
