"""Load derivations by entry-point name or from a Python file."""

import sys
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from zlib import crc32

from ungarble.call_site import CallSite
from ungarble.derivation.api import Derivation
from ungarble.errors import InputError

ENTRY_POINT_GROUP = "ungarble.derivations"

Source = str | Path | ModuleType | Derivation


def get_installed_derivations() -> dict[str, str]:
    """Return the module name of each registered derivation, by entry-point name."""
    return dict(
        sorted(
            (entry.name, entry.module) for entry in metadata.entry_points(group=ENTRY_POINT_GROUP)
        )
    )


def load_derivation(source: Source) -> Derivation:
    """Load the derivation from ``source``: a name, file, package directory or module."""
    if isinstance(source, Derivation):
        return source
    module = source if isinstance(source, ModuleType) else _import_source(source)
    derivations = {
        id(value): value for value in vars(module).values() if isinstance(value, Derivation)
    }
    if len(derivations) != 1:
        raise InputError(
            f"{source} must create one Derivation, but has {len(derivations) or 'none'}"
        )
    return derivations.popitem()[1]


def get_derivation_name(source: Source) -> str:
    """Return the name used for ``source`` in findings and reports."""
    if isinstance(source, str) and source in get_installed_derivations():
        return source
    file = Path(
        source if isinstance(source, str | Path) else load_derivation(source).origin.file
    ).absolute()
    if file.stem == "__init__":
        return file.parent.name
    return file.stem if file.exists() else load_derivation(source).document.stem


def _import_source(source: str | Path) -> ModuleType:
    if isinstance(source, str) and source in get_installed_derivations():
        return import_module(get_installed_derivations()[source])
    path = Path(source).absolute()
    file = path / "__init__.py" if path.is_dir() else path
    if file.suffix != ".py":
        raise InputError(
            f"{source} is neither a Python file nor an installed derivation "
            f"({', '.join(get_installed_derivations())}); use `ungarble check` for a document"
        )
    if not file.is_file():
        raise InputError(f"{source}: no such file")
    return _execute_file(file)


def _execute_file(file: Path) -> ModuleType:
    """Execute ``file`` as a new module, with sibling modules importable as for a script."""
    name = f"_derivation_{crc32(bytes(file)):08x}"
    for cached_name in [loaded for loaded in sys.modules if loaded.partition(".")[0] == name]:
        del sys.modules[cached_name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__path__, module.__package__ = str(file), [str(file.parent)], name
    if str(file.parent) not in sys.path and file.stem != "__init__":
        sys.path.append(str(file.parent))
    with CallSite(str(file), 1).attribute_errors():
        exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    return module
