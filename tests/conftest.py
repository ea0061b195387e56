import pytest
from hypothesis import HealthCheck, settings

from ungarble.checker.documents import check_documents
from ungarble.documents import parse
from ungarble.functions import table
from ungarble.settings import Settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def built_in_functions():
    """Restore the function registry after each test."""
    snapshots = [
        (registry, dict(registry))
        for registry in (table._functions, table._spellings, table._sympy)
    ]
    yield
    for registry, snapshot in snapshots:
        if registry != snapshot:
            registry.clear()
            registry.update(snapshot)


@pytest.fixture(scope="session")
def check_text():
    """A function that returns the findings of a Markdown text, in source order."""

    def run_check(text, name="notes.md"):
        return check_documents([parse(text, name)], settings=Settings(workers=1)).findings

    return run_check
