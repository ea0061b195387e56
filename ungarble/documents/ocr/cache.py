"""The disk cache of recognition results, keyed by the image and the recognition settings."""

from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from PIL.Image import Image
from platformdirs import user_cache_path

from ungarble.errors import InputError
from ungarble.files import write_atomically


def encode_png(image: Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def compute_key(settings: object, png: bytes) -> str:
    return sha256(repr(settings).encode() + png).hexdigest()


def load_entry(key: str) -> str | None:
    """Return the text that is stored under ``key``, or None."""
    try:
        return _get_path(key).read_text(encoding="utf-8")
    except OSError:
        return None


def store_entry(key: str, text: str) -> None:
    """Store ``text`` under ``key``, unless the cache directory is not writable."""
    with suppress(OSError, InputError):
        _get_path(key).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_get_path(key), text.encode())


def _get_path(key: str) -> Path:
    return user_cache_path("ungarble") / "ocr" / key
