"""``ungarble convert``."""

import sys
from pathlib import Path

from ungarble.commands.results import report_errors
from ungarble.documents import convert_file
from ungarble.documents.loader import scan_conversion
from ungarble.documents.registry import find_loader
from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.settings import load_settings
lazy from ungarble.checker.documents import refine_scans


def run_convert(file: Path, output_path: Path | None, *, force: bool) -> int:
    """Write the Markdown of ``file`` to ``output_path``, or to standard output if that is None."""
    if output_path:
        loader = find_loader(output_path)
        if loader and loader.name not in ("markdown", "text"):
            raise InputError(f"--out must name a Markdown file, not {output_path}")
        # The user may have corrected an earlier conversion by hand.
        if output_path.is_file() and not force:
            raise InputError(f"{output_path} exists already: pass --force to overwrite it")
    conversion = convert_file(file)
    if any(origin.scan for origin in conversion.origins):
        document = refine_scans(scan_conversion(conversion, str(file)), load_settings(file))
        conversion = document.sources[document.name].conversion or conversion
    if output_path:
        write_atomically(output_path, conversion.markdown.encode())
        print(f"wrote {output_path}")
    else:
        sys.stdout.buffer.write(conversion.markdown.encode())
    return report_errors(conversion.omissions)
