import pytest

from ungarble.commands.convert import run_convert
from ungarble.errors import InputError


def test_convert_overwrites_only_with_force(tmp_path):
    source, target = tmp_path / "a.html", tmp_path / "a.md"
    source.write_text('<h2>Title</h2><p>So <math alttext="a=b"></math>.</p>')
    target.write_text("edited")
    with pytest.raises(InputError, match="exists already"):
        run_convert(source, target, force=False)
    with pytest.raises(InputError, match="must name a Markdown file"):
        run_convert(source, source, force=True)
    assert target.read_text() == "edited"
    assert run_convert(source, target, force=True) == 0
    assert target.read_text() == "## Title\n\nSo $a=b$.\n"


def test_convert_rejects_markdown(tmp_path):
    with pytest.raises(InputError, match="only these formats"):
        run_convert(tmp_path / "a.md", None, force=False)
