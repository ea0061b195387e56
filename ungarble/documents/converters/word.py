"""Conversion of Word documents to Markdown, through pandoc's HTML."""

import re
import subprocess
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from html import escape, unescape
from io import BytesIO

from lxml import etree

from ungarble.documents.conversion import Conversion
from ungarble.documents.converters.html import convert_html
from ungarble.documents.converters.mathml import STANDARD_OPERATORS
from ungarble.documents.converters.upright_words import join_upright_letters
from ungarble.errors import InputError
from ungarble.reader.raw_text import BraceGroups

MAX_XML_BYTES = 100_000_000
_PANDOC_TIMEOUT = 300
_PANDOC_OPTIONS = ("--sandbox", "--from=docx", "--to=html", "--mathjax", "--wrap=none")
_FORMULA = re.compile(
    r'(<span class="math (?:inline|display)">)\\[\[(](.*?)\\[\])]</span>', re.DOTALL
)
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_OPEN, _CLOSE = "\ue000", "\ue001"  # private-use characters, which pandoc copies
_MARKED_NAME = re.compile(f"{_OPEN}([A-Za-z ]*){_CLOSE}")
_EMBEDDED_EQUATION = re.compile(rb'ProgID="Equation\.')
_LARGE_OPERATOR = re.compile(r"\\(?:i+nt|oint|sum|prod)(?![A-Za-z])(?:\\(?:no)?limits)?")
_SCRIPT_MARK = re.compile(r"\s*[_^]")
# Word numbers an equation by "#(1)" at its end.
_EQUATION_NUMBER = re.compile(r"\\#\s*(?:\\left)?\(\s*([\w.-]+)\s*(?:\\right)?\)")


def convert_word(data: bytes, name: str) -> Conversion:
    """Convert ``data``, the content of the .docx file ``name``. Tracked changes are accepted."""
    parts = _read_parts(data, name)
    embedded_count = sum(len(_EMBEDDED_EQUATION.findall(xml)) for xml in parts.values())
    html = _FORMULA.sub(_normalize_formula, _run_pandoc(_build_marked_archive(parts, name), name))
    conversion = convert_html(html.encode(), name, is_intermediate=True)
    if not embedded_count:
        return conversion
    omission = (
        f"{name}: MathType or Equation Editor 3 objects are not read ({embedded_count} found); "
        "convert them to Office Math in Word"
    )
    return replace(conversion, omissions=(*conversion.omissions, omission))


def _read_parts(data: bytes, name: str) -> dict[str, bytes]:
    """Return the parts of the archive ``data`` by name. Those that are not XML are left empty."""
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            parts = [p for p in archive.infolist() if p.filename.endswith((".xml", ".rels"))]
            if sum(part.file_size for part in parts) > MAX_XML_BYTES:
                raise InputError(f"{name}: its XML exceeds {MAX_XML_BYTES // 10**6} MB")
            contents = {part.filename: archive.read(part) for part in parts}
            return dict.fromkeys(archive.namelist(), b"") | contents
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise InputError(f"{name}: not a .docx file, or truncated or encrypted") from None


def _build_marked_archive(parts: Mapping[str, bytes], name: str) -> bytes:
    """Return an archive of ``parts`` in which the math runs that pandoc would alter are marked."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for part_name, xml in parts.items():
            try:
                archive.writestr(part_name, _mark_runs(xml) if b"oMath" in xml else xml)
            except etree.XMLSyntaxError as error:
                raise InputError(f"{name}: {part_name} is not valid XML: {error.msg}") from None
    return buffer.getvalue()


def _mark_runs(xml: bytes) -> bytes:
    """Bracket upright names and invisible bases, since pandoc would read sn as s times n."""

    def mark_name(name: re.Match[str]) -> str:
        return name[0] if name[0] in STANDARD_OPERATORS else f"{_OPEN}{name[0]}{_CLOSE}"

    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    for run in root.iter(f"{_MATH}r"):
        properties = {p.tag: p.get(f"{_MATH}val") for p in run.iterfind(f"{_MATH}rPr/*")}
        is_upright = (
            properties.get(f"{_MATH}sty") == "p"
            and properties.get(f"{_MATH}scr", "roman") == "roman"
            and f"{_MATH}nor" not in properties
        )
        for text in run.iter(f"{_MATH}t"):
            if text.text == "\u200b" and any(map(_is_script_base, run.iterancestors(f"{_MATH}e"))):
                text.text = _OPEN + _CLOSE
            elif is_upright:
                text.text = re.sub("[A-Za-z]+", mark_name, text.text or "")
    return etree.tostring(root, encoding="utf-8")


def _is_script_base(base: etree._Element) -> bool:
    return (
        len(base) == 1 and next(base.itersiblings(f"{_MATH}sub", f"{_MATH}sup"), None) is not None
    )


def _run_pandoc(data: bytes, name: str) -> str:
    try:
        import pypandoc
    except ImportError:
        raise InputError(f"{name}: reading Word needs: pip install 'ungarble[word]'") from None
    command = [pypandoc.get_pandoc_path(), *_PANDOC_OPTIONS]
    try:
        result = subprocess.run(command, input=data, capture_output=True, timeout=_PANDOC_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise InputError(f"{name}: pandoc did not finish in {_PANDOC_TIMEOUT} s") from None
    if result.returncode:
        raise InputError(f"{name}: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout.decode()


def _normalize_formula(formula: re.Match[str]) -> str:
    latex = _EQUATION_NUMBER.sub(r"\\tag{\1}", _ungroup_operands(unescape(formula[2])))
    latex = join_upright_letters(_MARKED_NAME.sub(_format_name, latex))
    return f"{formula[1]}{escape(latex)}</span>"


def _format_name(marked_name: re.Match[str]) -> str:
    name = marked_name[1].replace(" ", "")
    command = r"\operatorname" if len(name) > 1 else r"\mathrm" if name else ""
    return f"{command}{{{name}}}"


def _ungroup_operands(latex: str) -> str:
    """Remove the braces around the operand of each large operator in ``latex``.

    They mark Word's input field, which is invisible and often ends before the differential.
    """
    groups, characters = BraceGroups(latex), list(latex)
    for operator in _LARGE_OPERATOR.finditer(latex):
        position = operator.end()
        while (mark := _SCRIPT_MARK.match(latex, position)) and (
            script := groups.get_group_at(mark.end())
        ):
            position = script.end + 1
        operand = groups.get_group_at(position)
        if operand and not _SCRIPT_MARK.match(latex, operand.end + 1):
            characters[operand.start - 1] = characters[operand.end] = " "
    return "".join(characters)
