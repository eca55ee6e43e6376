import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import coloured

import koopcore
from koopcore import METHODS
from koopui.cli import main
from koopui.paths import SAMPLES

FOLDER = SAMPLES / "csv"


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("method", METHODS)
def test_compare_writes_what_the_library_gives(method, tmp_path):
    out = tmp_path / "new" / "folder"
    assert main(["compare", str(FOLDER), "--method", method, "--out", str(out)]) == 0
    expected = koopcore.compare(koopcore.load(FOLDER), method)
    header, *body = rows(out / "distances.csv")
    assert header[1:] == [row[0] for row in body] == list(expected.names)
    assert_array_equal(np.array([row[1:] for row in body], float), expected.distances)
    assert json.loads((out / "settings.json").read_text()) == expected.settings
    _, *modes = rows(out / "spectra.csv")
    written = [complex(float(row[4]), float(row[5])) for row in modes]
    assert written == [value for found in expected.spectra for value in found.eigenvalues]


def test_flags_reach_the_settings_and_the_readers(tmp_path):
    flags = "--method dsa-wasserstein --delays 9 --delay-interval 2 --p 2 --detrend --rate 10"
    files = [str(path) for path in sorted(FOLDER.iterdir())[:2]]
    assert main(["compare", *files, "--out", str(tmp_path), "--jobs", "2", *flags.split()]) == 0
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert [settings[n] for n in ("delays", "delay_interval", "p", "detrend")] == [9, 2, 2, True]
    header, first, *_ = rows(tmp_path / "spectra.csv")
    assert first[header.index("rate")] == "10.0"


def test_names_stay_text_in_spreadsheets(tmp_path):
    names = ["=1+1", "@a", 'say "hi", ok', "被试 1"]
    np.savez(tmp_path / "set.npz", X=[coloured(i) for i in range(4)], names=names, y=names)
    assert main(["compare", str(tmp_path / "set.npz"), "--out", str(tmp_path)]) == 0
    assert rows(tmp_path / "distances.csv")[0][1:] == ["'=1+1", "'@a", *names[2:]]
    assert rows(tmp_path / "spectra.csv")[1][:2] == ["'=1+1", "'=1+1"]


def test_a_bad_system_stops_the_command_unless_skipped(tmp_path, capsys):
    np.save(tmp_path / "flat.npy", np.ones(99))
    words = ["compare", str(FOLDER), str(tmp_path / "flat.npy"), "--out", str(tmp_path)]
    assert main(words) == 2
    assert "flat: The signal is constant" in capsys.readouterr().err
    assert main([*words, "--on-error", "skip"]) == 0
    assert len(rows(tmp_path / "distances.csv")) == 7
    assert "flat: The signal is constant" in (tmp_path / "warnings.txt").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", str(FOLDER), "--window", "0"], "window is 0"),
        (["compare", str(FOLDER), "--method", "dtw"], "no method 'dtw'"),
        (["compare", "absent.csv"], "no such file"),
    ],
)
def test_errors_are_one_line(words, message, tmp_path, capsys):
    assert main([*words, "--out", str(tmp_path)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_several_folders_are_groups_and_earlier_results_are_not_data(tmp_path, capsys):
    folders = [tmp_path / "healthy", tmp_path / "patient"]
    for seed, folder in enumerate(folders):
        folder.mkdir()
        np.save(folder / "s1.npy", coloured(seed))
    (folders[1] / "bad.csv").write_text("nothing")
    for _ in range(2):
        assert main(["compare", *map(str, folders), "--out", str(folders[0] / "out")]) == 0
        assert "Left out patient/bad.csv" in capsys.readouterr().err
        modes = rows(folders[0] / "out" / "spectra.csv")[1:]
        assert {tuple(row[:2]) for row in modes} == {(f"{f.name}/s1", f.name) for f in folders}


def test_the_dashboard_does_not_start_on_a_wrong_path(capsys):
    assert main(["absent.csv"]) == 2
    assert "no such file" in capsys.readouterr().err


@pytest.mark.parametrize("words", [[], ["compare"]])
def test_help(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--help"])
    assert "PATH" in capsys.readouterr().out


def test_missing_values_are_a_question_with_flags(tmp_path, capsys):
    for seed in range(3):
        values = coloured(seed, 200)
        values[50, 0] = values[50, 0] if seed else -9999
        np.save(tmp_path / f"{seed}.npy", values)
    words = ["compare", *map(str, tmp_path.glob("*.npy")), "--out", str(tmp_path / "out")]
    assert main(words) == 2
    assert "--missing fill" in capsys.readouterr().err
    assert main([*words, "--missing", "fill"]) == main([*words, "--on-error", "skip"]) == 0
