"""The pytest plugin: collects derivations and, optionally, documents as tests.

Every pytest run loads this module if ungarble is installed, so expensive imports are deferred until
collection needs them.
"""

import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from ungarble.errors import DerivationError

_DERIVATION_FILES = ("derivation.py", "derivation_*.py", "*_derivation.py")
_DOCUMENT_PATHS = pytest.StashKey[frozenset[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ungarble", "checking formulas with ungarble")
    group.addoption(
        "--ungarble-documents",
        action="store_true",
        help="check the formulas of the documents that `ungarble check` would read",
    )
    group.addoption(
        "--ungarble-scan", metavar="FILE", help="read derivations' printed side from this scan"
    )
    group.addoption("--ungarble-seed", type=int, default=0, metavar="N", help="try other points")
    group.addoption(
        "--ungarble-timeout",
        type=float,
        metavar="SECONDS",
        help="when one claim is given up as undecided",
    )
    parser.addini("ungarble_documents", "patterns of documents to check", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ungarble: a claim or a formula checked by ungarble")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if _is_derivation(file_path, parent):
        return pytest.Module.from_parent(parent, path=file_path)
    if _is_document(file_path, parent.config):
        from ungarble.pytest_items import DocumentFile

        return DocumentFile.from_parent(parent, path=file_path)
    return None


def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> pytest.Collector | None:
    """Collect ``obj`` if it is a Derivation that the module creates or imports."""
    module = sys.modules.get("ungarble.derivation.api")
    if module is None or not issubclass(type(obj), module.Derivation):
        return None
    from ungarble.pytest_items import ClaimCollector

    return ClaimCollector.from_parent(collector, name=name, paper=obj)


def pytest_exception_interact(
    call: pytest.CallInfo[object], report: pytest.CollectReport | pytest.TestReport
) -> None:
    """Replace the traceback of a DerivationError by its message, which has the location."""
    if call.excinfo and isinstance(call.excinfo.value, DerivationError):
        report.longrepr = str(call.excinfo.value)


def _is_derivation(path: Path, parent: pytest.Collector) -> bool:
    """Return whether ``path`` is a derivation that pytest would not otherwise collect."""
    return (
        any(fnmatch(path.name, pattern) for pattern in _DERIVATION_FILES)
        and not any(path.match(pattern) for pattern in parent.config.getini("python_files"))
        and not parent.session.isinitpath(path)
        and b"ungarble" in path.read_bytes()
    )


def _is_document(path: Path, config: pytest.Config) -> bool:
    if not (config.getoption("ungarble_documents") or config.getini("ungarble_documents")):
        return False
    if _DOCUMENT_PATHS not in config.stash:
        from ungarble.pytest_items import find_document_paths

        config.stash[_DOCUMENT_PATHS] = find_document_paths(config)
    return path.resolve() in config.stash[_DOCUMENT_PATHS]
