"""Open a PDF, or refuse it with the cause."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ungarble.errors import InputError

MAX_PAGE_COUNT = 2_000
# How far from the two ends of a file its markers may be.
_HEADER_BYTES, _TRAILER_BYTES = 1_024, 2_048
# PDFium is not thread-safe, even for different documents.
_PDFIUM_LOCK = threading.RLock()


@contextmanager
def open_pdf(data: bytes, name: str) -> Iterator[pdfium.PdfDocument]:
    """Open the PDF in ``data``. Raise InputError if it is encrypted, damaged or over a limit."""
    if b"%PDF-" not in data[:_HEADER_BYTES]:
        raise InputError(f"{name}: not a PDF: it has no %PDF header")
    # PDFium would open the surviving part of some truncated files without an error.
    if b"%%EOF" not in data.rstrip(b"\0")[-_TRAILER_BYTES:]:
        raise InputError(f"{name}: the PDF is truncated: it does not end with %%EOF")
    with _PDFIUM_LOCK:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                cause = "is encrypted: save a copy without a password"
            else:
                cause = "is damaged, or has no pages"
            raise InputError(f"{name}: the PDF {cause}") from None
        with closing(document):
            if len(document) > MAX_PAGE_COUNT:
                raise InputError(
                    f"{name}: {len(document):,} pages are over the limit of {MAX_PAGE_COUNT:,}"
                )
            yield document
