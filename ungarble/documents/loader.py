"""Loading of documents from paths and strings."""

import os
from collections.abc import Iterable
from pathlib import Path

from ungarble.documents import notebook
from ungarble.documents.conversion import Conversion, decode_text
from ungarble.documents.model import Document
from ungarble.documents.registry import LOADERS, Syntax, find_loader, get_loader
from ungarble.documents.scanner import Scanner
from ungarble.documents.source_map import Source, TextSegment
from ungarble.errors import InputError

# Limit for a document including its input files. A 1,000-page book is about 3 MB.
MAX_BYTES = 50_000_000
MAX_INPUT_DEPTH = 50

_EXCLUDED_DIRECTORIES = ("node_modules", "site-packages", "__pycache__")
# Files of the TeX distribution that preambles commonly input.
_TEX_DISTRIBUTION_FILES = (
    "glyphtounicode",
    "xy",
    "xypic",
    "epsf",
    "amssym",
    "pdfcolor",
    "insbox",
    "psfig",
)


def load(path: str | os.PathLike[str]) -> Document:
    """Load the file at ``path``. Its suffix selects the format; the default is plain text."""
    name = os.fspath(path)
    loader = find_loader(name)
    if loader and loader.convert:
        return scan_conversion(convert_file(path), name, loader.syntax)
    return parse(_read_text(Path(path)), name)


def parse(text: str, name: str = "<text>", format: str | None = None) -> Document:
    """Extract the formulas and tables of ``text``. LaTeX inputs resolve relative to ``name``."""
    if format is None:
        is_latex = text.lstrip("\ufeff \r\n").startswith(r"\documentclass")
        loader = find_loader(name) or get_loader("latex" if is_latex else "text")
    else:
        loader = get_loader(format)
    if loader.convert:
        return scan_conversion(loader.convert(text.encode(), name), name, loader.syntax)
    return _Loader(Source(name, text), loader.syntax).load_document()


def convert_file(path: str | os.PathLike[str]) -> Conversion:
    """Convert the file at ``path`` to the Markdown that ``load`` scans."""
    loader = find_loader(os.fspath(path))
    if loader is None or loader.convert is None:
        suffixes = ", ".join(s for other in LOADERS if other.convert for s in other.suffixes)
        raise InputError(f"{path}: only these formats are converted: {suffixes}")
    return loader.convert(_read_bytes(Path(path)), os.fspath(path))


def scan_conversion(conversion: Conversion, name: str, syntax: Syntax = "text") -> Document:
    """Extract the formulas and tables of ``conversion``, that of the file ``name``."""
    return _Loader(Source(name, conversion.markdown, conversion), syntax).load_document()


def find_documents(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return the files in ``paths`` and the documents in its directories, without duplicates.

    Order is preserved. Hidden files and directories are skipped, as are LaTeX files that another
    file inputs.
    """
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or directory")
        documents = select_documents(list_files(path)) if path.is_dir() else [path]
        if not documents:
            suffixes = ", ".join(suffix for loader in LOADERS for suffix in loader.suffixes)
            raise InputError(f"{path}: directory contains no documents ({suffixes})")
        files += documents
    return remove_included_files(files)


def list_files(directory: Path) -> list[Path]:
    """Return the files below ``directory``, except hidden ones and installed packages."""
    files = []
    for parent, directories, names in os.walk(directory):
        directories[:] = sorted(
            name
            for name in directories
            if not name.startswith(".") and name not in _EXCLUDED_DIRECTORIES
        )
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files


def select_documents(files: Iterable[Path]) -> list[Path]:
    """Return the documents among ``files``; generated formats count only if there is no other."""
    loaders = {file: loader for file in files if (loader := find_loader(file)) and file.is_file()}
    sources = [file for file, loader in loaders.items() if loader.is_source]
    # An image beside other documents is usually a figure.
    return sources or [f for f, loader in loaders.items() if loader.name != "image"] or [*loaders]


def remove_included_files(files: Iterable[Path]) -> list[Path]:
    """Return ``files`` without duplicates, and without LaTeX files that another of them inputs."""
    files_by_path: dict[Path, Path] = {}
    for file in files:
        files_by_path.setdefault(file.resolve(), file)
    latex_files = [f for f in files_by_path.values() if find_loader(f) is get_loader("latex")]
    for file in latex_files if len(latex_files) > 1 else ():
        if file.resolve() not in files_by_path:
            continue
        try:
            _, *inputs = load(file).sources
        except InputError:
            continue  # reported when the file is loaded for checking
        for name in inputs:
            files_by_path.pop(Path(name).resolve(), None)
    return list(files_by_path.values())


def _build_size_error(name: object) -> InputError:
    return InputError(f"{name}: larger than the limit of {MAX_BYTES // 10**6} MB for a document")


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise _build_size_error(path)
    return data


def _read_text(path: Path) -> str:
    return decode_text(_read_bytes(path), str(path))


class _Loader:
    """Scans one document and, recursively, its input files."""

    def __init__(self, root: Source, syntax: Syntax) -> None:
        self._root = root
        self._syntax = syntax
        self._sources: dict[str, Source] = {}
        self._include_stack: list[str] = []
        self._size = 0
        self._scanner = Scanner(self._include_file if syntax == "latex" else None)

    def load_document(self) -> Document:
        self._scan_source(self._root)
        conversion = self._root.conversion
        return Document(
            name=self._root.name,
            sources=self._sources,
            formulas=self._scanner.formulas,
            tables=tuple(self._scanner.tables),
            macros=self._scanner.commands.macros,
            omissions=(*(conversion.omissions if conversion else ()), *self._scanner.omissions),
        )

    def _scan_source(self, source: Source) -> None:
        self._size += len(source.text)
        if self._size > MAX_BYTES:
            raise _build_size_error(self._root.name)
        self._sources[source.name] = source
        self._include_stack.append(source.name)
        if self._syntax == "notebook":
            for segment in notebook.extract_segments(source):
                self._scanner.scan_segment(segment, "markdown")
        else:
            text = source.text.removeprefix("\ufeff")
            segment = TextSegment(source, text, base_offset=len(source.text) - len(text))
            self._scanner.scan_segment(segment, self._syntax)
        self._include_stack.pop()

    def _include_file(
        self, segment: TextSegment, offset: int, command: str, name: str, is_optional: bool
    ) -> None:
        """Scan the file ``name``. If it cannot be read, record an omission and continue."""
        location = f"{segment.source.name}:{segment.get_line_number(offset)}"
        if command == "usepackage":
            packages = (
                self._resolve_input_path(f"{package.strip()}.sty", segment)
                for package in name.split(",")
            )
            paths = [path for path in packages if path and str(path) not in self._sources]
        elif path := self._resolve_input_path(f"{name}.tex", segment) or self._resolve_input_path(
            name, segment
        ):
            paths = [path]
        else:
            paths = []
            if not (is_optional or Path(name).stem in _TEX_DISTRIBUTION_FILES):
                self._scanner.omissions.append(
                    f"{location}: \\{command} names '{name}', but there is no such file"
                )
        for path in paths:
            try:
                source = self._read_input(path, location)
            except InputError as error:
                self._scanner.omissions.append(str(error))
                continue
            # Scanning a file twice would duplicate its findings and its --fix edits.
            if source.name not in self._sources:
                self._scan_source(source)

    def _read_input(self, path: Path, location: str) -> Source:
        if any(path.resolve() == Path(file).resolve() for file in self._include_stack):
            chain = " -> ".join([*self._include_stack, str(path)])
            raise InputError(f"{location}: a file inputs itself: {chain}")
        if len(self._include_stack) > MAX_INPUT_DEPTH:
            raise InputError(f"{location}: inputs are nested more than {MAX_INPUT_DEPTH} deep")
        return self._sources.get(str(path)) or Source(str(path), _read_text(path))

    def _resolve_input_path(self, name: str, segment: TextSegment) -> Path | None:
        """Resolve ``name`` relative to the main file (as TeX does), then to the including file."""
        directories = (Path(self._root.name).parent, Path(segment.source.name).parent)
        paths = (Path(os.path.normpath(directory / name)) for directory in directories)
        return next((path for path in paths if os.path.isfile(path)), None)
