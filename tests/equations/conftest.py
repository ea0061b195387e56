import pytest

import ungarble


@pytest.fixture
def load_text(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ungarble]\nworkers = 1\n")

    def load_document(text, name="paper.md", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return ungarble.load_document(tmp_path / name, **options)

    return load_document
