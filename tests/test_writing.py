"""Results appear whole or not at all, and names stay text in them."""

import csv
import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import coloured

import koopcore
from koopcore import write_files
from koopcore.export import distances_csv
from koopui.cli import main
from koopui.paths import SAMPLES

DATA = str(SAMPLES / "csv")
COMPARE, SWEEP = ["compare", DATA], ["sweep", DATA, "--vary", "rank=2,4"]
OLD = {"a": b"old a", "b": b"old b", "mine": b"my own"}


def held(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def fail_at(monkeypatch, function, call, error=None):
    real, calls = getattr(os, function), []

    def failing(*arguments, **more):
        calls.append(arguments)
        if len(calls) == call:
            raise error or OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **more)

    monkeypatch.setattr(os, function, failing)


@pytest.mark.parametrize("nameless", [True, False])
@pytest.mark.parametrize(
    ("function", "call"), [("fsync", 1), ("fsync", 3), *(("replace", n) for n in range(1, 6))]
)
def test_a_failure_at_any_step_changes_nothing(tmp_path, monkeypatch, function, call, nameless):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    write_files(tmp_path, OLD)
    fail_at(monkeypatch, function, call)
    new = {"c": b"new c", "a": b"new a", "b": b"new b"}
    with pytest.raises(OSError, match=r"[/\\][abc]: It cannot be written \(No space"):
        write_files(tmp_path, new)
    assert held(tmp_path) == OLD
    write_files(tmp_path, new)
    assert held(tmp_path) == OLD | new


def test_an_interrupt_changes_nothing(tmp_path, monkeypatch):
    write_files(tmp_path, OLD)
    fail_at(monkeypatch, "replace", 4, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": b"new", "b": b"new"})
    assert held(tmp_path) == OLD


_KILLED = """
import os, sys, pathlib, runpy
if sys.argv[3] == "named" and hasattr(os, "O_TMPFILE"):
    del os.O_TMPFILE
def half(file):
    file.write(bytes(100_000))
    os._exit(9)
runpy.run_path(sys.argv[1])["write_files"](pathlib.Path(sys.argv[2]), {"a": b"new", "b": half})
"""


@pytest.mark.parametrize("drafts", ["nameless", "named"])
def test_a_killed_save_leaves_nothing_or_what_the_next_clears(tmp_path, drafts):
    write_files(tmp_path, OLD)
    source = Path(koopcore.__file__).with_name("_runtime") / "_writing.py"
    assert subprocess.run([sys.executable, "-c", _KILLED, source, tmp_path, drafts]).returncode == 9
    assert OLD.items() <= held(tmp_path).items()
    if drafts == "named" or sys.platform != "linux":
        write_files(tmp_path, OLD)
    assert held(tmp_path) == OLD


@pytest.mark.skipif(os.name != "posix", reason="permissions")
def test_a_private_file_stays_private(tmp_path):
    write_files(tmp_path, OLD)
    (tmp_path / "a").chmod(0o600)
    write_files(tmp_path, OLD)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("words", [COMPARE, SWEEP])
def test_a_command_that_fails_to_write_keeps_the_old_results(words, tmp_path, monkeypatch, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert main([*words, "--window", "8", "--out", str(tmp_path)]) == 0
    before = held(tmp_path)
    fail_at(monkeypatch, "fsync", 3)
    assert main([*words, "--window", "12", "--out", str(tmp_path)]) == 2
    assert f"{tmp_path / 'settings.json'}: It cannot be written" in capsys.readouterr().err
    assert held(tmp_path) == before
    assert before["notes.txt"] == b"mine"


@pytest.mark.parametrize("words", [COMPARE, SWEEP, ["study", "lorenz", "--quick"]])
@pytest.mark.parametrize("out", ["file", "file/below", "taken"])
def test_an_out_that_cannot_be_written_is_found_before_the_work(words, out, tmp_path, fits, capsys):
    (tmp_path / "file").touch()
    (tmp_path / "taken/settings.json").mkdir(parents=True)
    assert main([*words, "--out", str(tmp_path / out)]) == 2
    assert str(tmp_path / out) in capsys.readouterr().err
    assert fits == []


def test_a_run_that_fails_makes_no_folder(tmp_path):
    assert main([*COMPARE, "--window", "0", "--out", str(tmp_path / "new/out")]) == 2
    assert list(tmp_path.iterdir()) == []


def test_results_replace_no_recording(tmp_path, capsys):
    for seed, name in enumerate(("spectra.csv", "other.csv")):
        np.savetxt(tmp_path / name, coloured(seed), delimiter=",")
    before = held(tmp_path)
    assert main(["compare", str(tmp_path), "--out", str(tmp_path)]) == 2
    assert "read as a recording" in capsys.readouterr().err
    assert held(tmp_path) == before


def test_a_matrix_never_lies_beside_another_command_s_settings(tmp_path):
    assert main([*COMPARE, "--out", str(tmp_path)]) == 0
    before = held(tmp_path)
    assert main([*SWEEP, "--out", str(tmp_path)]) == 0
    assert not (tmp_path / "distances.csv").exists()
    assert held(tmp_path / "earlier-1") == before


@pytest.mark.parametrize("separator", ",;\t| :")
def test_no_separator_makes_a_formula_of_a_name(separator):
    names = [f"a{mark}{formula}" for mark in (*",;\t| :\n\r", '; "') for formula in ("=1+1", "@A1")]
    names += ["+A1", " -A1", "a;-1+A1"]
    systems = [koopcore.System(coloured(0, 40), name=name) for name in names]
    text = distances_csv(koopcore.compare(systems, "cka"))
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    cells = [cell.strip() for row in rows for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+A", "-A", "-1+"))]
    header = next(csv.reader(io.StringIO(text, newline="")))
    assert [cell.replace("'", "") for cell in header[1:]] == names


def test_ordinary_names_are_written_as_they_are():
    names = ["sub-01", "drug - high", "gain -3 dB", "x = 2", "a+b", "me@lab", "a; b"]
    systems = [koopcore.System(coloured(0, 40), name=name) for name in names]
    assert (
        next(csv.reader(distances_csv(koopcore.compare(systems, "cka")).splitlines()))[1:] == names
    )
