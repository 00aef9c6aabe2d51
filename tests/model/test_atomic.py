import errno
import os
import time

import pytest

from rbf_evo.model.atomic import write_atomically


def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.json"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.json: No space left") as caught:
        write_atomically(path, b"new")
    assert caught.value.errno == errno.ENOSPC
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_permissions_are_those_of_a_plain_write(tmp_path):
    plain, path = tmp_path / "plain", tmp_path / "atomic"
    plain.write_bytes(b"")
    write_atomically(path, b"")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    write_atomically(path, b"again")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_atomically(tmp_path / "link", b"data")
    assert (tmp_path / "file").read_bytes() == b"data"


def test_errors_name_the_path(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.model"):
        write_atomically(tmp_path / "absent" / "model", b"")
    with pytest.raises(OSError, match="is a folder"):
        write_atomically(tmp_path, b"")


def refuse(*arguments, **options):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_refused_chmod_costs_nothing_and_opens_nothing(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.touch(0o600)
    monkeypatch.setattr(os, "chmod", refuse)
    write_atomically(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_replacement_is_tried_again_for_a_while(tmp_path, monkeypatch):
    path, answers = tmp_path / "model.json", iter([refuse, refuse, os.replace])
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr(os, "replace", lambda *paths: next(answers, refuse)(*paths))
    write_atomically(path, b"old")
    with pytest.raises(PermissionError, match=r"model\.json: Access is denied"):
        write_atomically(path, b"new")
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [b"old"]
