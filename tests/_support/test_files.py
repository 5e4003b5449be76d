import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from wikiquake._support.files import atomic_write, check_writable
from wikiquake.errors import InputError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, content):
    with atomic_write(path) as file:
        file.write(content)


def test_a_file_appears_only_once_it_is_complete(tmp_path):
    path = tmp_path / "out"
    with atomic_write(path) as file:
        file.write(b"all")
        file.flush()
        assert not path.exists()
    assert path.read_bytes() == b"all"
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_a_new_file_has_normal_permissions_and_a_replaced_one_keeps_its_own(tmp_path):
    ordinary, path = tmp_path / "ordinary", tmp_path / "out"
    ordinary.touch()
    write(path, b"first")
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o600)
    write(path, b"second")
    assert path.stat().st_mode & 0o777 == 0o600


@posix
def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "latest"
    link.symlink_to("monday")
    write(link, b"news")
    assert link.is_symlink()
    assert (tmp_path / "monday").read_bytes() == b"news"


@posix
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        write(pipe, b"news")
        assert received.result() == b"news"
    assert pipe.is_fifo()


@posix
def test_redirected_standard_output_is_added_to_rather_than_replaced(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"earlier ")
    script = "from wikiquake._support.files import *\n"
    script += "with atomic_write(Path('/dev/stdout')) as file: file.write(b'news')"
    with log.open("ab") as stdout:
        subprocess.run([sys.executable, "-c", script], stdout=stdout, check=True)
    assert log.read_bytes() == b"earlier news"


@pytest.mark.parametrize("link", [pytest.param(Path.symlink_to, marks=posix), Path.hardlink_to])
def test_an_input_is_protected_under_any_name(tmp_path, link):
    source, other_name = tmp_path / "edits.csv", tmp_path / "events.csv"
    source.touch()
    link(other_name, source)
    with pytest.raises(InputError, match=r"events\.csv.*overwrite the input.*edits\.csv"):
        check_writable(other_name, [tmp_path / "absent.csv", source])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/out", "does not exist"), (".", "is a folder"), pytest.param("x" * 300, "too long", marks=posix)],
)
def test_an_impossible_place_is_refused_with_its_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)
