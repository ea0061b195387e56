import errno
import os

import pytest

from ungarble.errors import InputError
from ungarble.files import write_atomically


def test_atomic_write_preserves_mode_and_symlinks(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_failed_write_keeps_original_and_removes_temporary_file(
    tmp_path, monkeypatch, failure, raised
):
    def raise_failure(descriptor):
        raise failure

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_failure)
    with pytest.raises(raised):
        write_atomically(tmp_path / "file", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_write_error_names_missing_directory(tmp_path):
    with pytest.raises(InputError, match=r"cannot write .*nowhere"):
        write_atomically(tmp_path / "nowhere" / "file", b"new")
