"""The cache saves fits, stays within its bounds, and never changes a result."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from reference import coloured

import koopcore
from koopcore import Cache, System, _compare, _job, make_key
from koopcore._runtime import _cache

SYSTEMS = [coloured(seed, 120) for seed in range(4)]
ROOT = Path(__file__).parents[1]


def forget_memory():
    _cache._shared.cache_clear()


def folder_bytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_adding_a_system_fits_only_that_one(cache_folder, fits):
    koopcore.compare(SYSTEMS[:3])
    assert len(fits) == 3
    koopcore.compare(SYSTEMS)
    assert len(fits) == 4


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"p": 2}),
        ({}, {"distance": "jensen-shannon"}),
        ({}, {"selection": "truncation"}),
        ({"method": "koopstd"}, {"method": "koopstd", "rank": 4}),
        ({"method": "dsa-wasserstein"}, {"method": "dsa"}),
    ],
)
def test_a_change_after_the_fit_fits_nothing(cache_folder, fits, monkeypatch, before, after):
    first = koopcore.compare(SYSTEMS, **before)
    second = koopcore.compare(SYSTEMS, **after)
    assert len(fits) == 4
    assert not np.allclose(first.distances, second.distances)
    monkeypatch.setenv("KOOPSCOPE_CACHE", "off")
    assert np.array_equal(koopcore.compare(SYSTEMS, **after).distances, second.distances)
    assert len(fits) == 8


@pytest.mark.parametrize(
    "change",
    [
        *({"window": 8}, {"hop": 2}, {"rank": 5}, {"taper": "hann"}, {"part": "real"}),
        *({"ridge": 0.1}, {"embedding": "wavelet"}, {"detrend": True}, {"downsample": 2}),
    ],
    ids=str,
)
def test_a_change_before_the_fit_fits_again(cache_folder, fits, change):
    koopcore.spectrum(SYSTEMS[0])
    koopcore.spectrum(SYSTEMS[0], **change)
    assert len(fits) == 2


def test_the_key_is_the_content_and_not_the_name_or_the_object(cache_folder, fits):
    data = coloured(0)
    koopcore.spectrum(System(data, name="a"))
    assert koopcore.spectrum(System(data.copy(), name="b", group="g")).name == "b"
    assert len(fits) == 1
    data[200, 1] += 1e-9
    koopcore.spectrum(data)
    koopcore.spectrum(data.reshape(2, 200, 3))
    assert len(fits) == 3


def test_preparation_is_reused_and_stays_off_the_disk(cache_folder, monkeypatch):
    calls, real = [], _job.prepare
    monkeypatch.setattr(_job, "prepare", lambda *given: calls.append(1) or real(*given))
    data = coloured(0, 20_000)
    for window in (8, 16):
        koopcore.spectrum(data, detrend=True, window=window)
    assert len(calls) == 1
    assert folder_bytes(cache_folder) < data.nbytes / 10


def test_changing_a_result_does_not_change_the_cache(cache_folder):
    first = koopcore.compare(SYSTEMS)
    expected = first.distances.copy(), first.spectra[0].eigenvalues.copy()
    first.distances[:] = first.spectra[0].eigenvalues[:] = 0
    second = koopcore.compare(SYSTEMS)
    assert np.array_equal(second.distances, expected[0])
    assert np.array_equal(second.spectra[0].eigenvalues, expected[1])


def test_the_disk_outlives_the_memory_and_keeps_warnings(cache_folder, fits):
    first = koopcore.compare(SYSTEMS, hop=4)
    forget_memory()
    second = koopcore.compare(SYSTEMS, hop=4)
    assert len(fits) == 4
    assert np.array_equal(first.distances, second.distances)
    assert second.warnings == first.warnings != ()


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-3] + bytes([b[-3] ^ 1]) + b[-2:]],
)
def test_damaged_entries_are_computed_again_and_mended(cache_folder, fits, damage):
    expected = koopcore.compare(SYSTEMS).distances
    for path in cache_folder.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        forget_memory()
        assert np.array_equal(koopcore.compare(SYSTEMS).distances, expected)
        assert len(fits) == 8


@pytest.mark.parametrize("module", ["_numerics/_reduce.py", "tuning/_objectives.py"])
def test_a_change_to_the_source_retires_old_entries(tmp_path, module):
    shutil.copytree(ROOT / "koopcore", tmp_path / "koopcore")
    command = [
        sys.executable,
        "-c",
        "from koopcore._runtime._cache import make_key; print(make_key(1))",
    ]
    before = subprocess.check_output(command, cwd=tmp_path, text=True)
    source = tmp_path / "koopcore" / module
    source.write_bytes(source.read_bytes() + b"FLOOR = 1e-5\n")
    assert before.strip() == make_key(1)
    assert subprocess.check_output(command, cwd=tmp_path, text=True) != before


def test_an_interrupted_comparison_resumes(cache_folder, fits, monkeypatch):
    systems = [coloured(seed, 40, 1) for seed in range(80)]
    blocks, real = [], _compare._block
    monkeypatch.setattr(_compare, "_block", lambda *given: blocks.append(1) or real(*given))
    for stop in (("fit", 30), ("compare", 1)):

        def interrupt(stage, done, total, stop=stop):
            if stage == stop[0] and done >= stop[1]:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            koopcore.compare(systems, progress=interrupt)
        forget_memory()
    resumed = koopcore.compare(systems)
    assert (len(fits), len(blocks)) == (80, 3)
    monkeypatch.setenv("KOOPSCOPE_CACHE", "off")
    assert np.array_equal(resumed.distances, koopcore.compare(systems).distances)


def test_memory_is_bounded_and_the_least_recently_used_goes_first():
    cache = Cache(memory_bytes=100_000)
    for number in range(50):
        cache.put(make_key(number), {"x": np.zeros(1000)})
        cache.get(make_key(0))
    kept = [number for number in range(50) if cache.get(make_key(number))]
    assert kept == [0, *range(39, 50)]


def test_the_disk_is_bounded_and_other_files_are_left_alone(tmp_path):
    own = tmp_path / "thesis.entry"
    own.write_text("mine")
    cache = Cache(tmp_path, memory_bytes=0, disk_bytes=400_000)
    for number in range(200):
        cache.put(make_key(number), {"x": np.zeros(1000 + 20 * number)})
        assert folder_bytes(tmp_path) <= 400_000
    assert cache.get(make_key(199))
    assert not cache.get(make_key(0))
    assert own.read_text() == "mine"


def test_a_folder_that_cannot_be_written_costs_nothing(tmp_path, monkeypatch):
    expected = koopcore.compare(SYSTEMS).distances
    (tmp_path / "file").touch()
    monkeypatch.setenv("KOOPSCOPE_CACHE", str(tmp_path / "file" / "cache"))
    assert np.array_equal(koopcore.compare(SYSTEMS).distances, expected)


WRITER = """
import sys, pathlib, numpy as np
from koopcore._runtime._cache import Cache, make_key
cache = Cache(pathlib.Path(sys.argv[1]), memory_bytes=0, disk_bytes=20_000_000)
for turn in range(20_000):
    number = turn % 60
    found = cache.get(make_key(number))
    assert found is None or (found["x"] == number).all()
    cache.put(make_key(number), {"x": np.full(50_000, number)})
    if turn == 150:
        print(flush=True)
"""


def test_two_processes_share_a_folder_and_are_killed_while_writing(tmp_path):
    command = [sys.executable, "-c", WRITER, str(tmp_path)]
    writers = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(2)]
    try:
        assert all(writer.stdout.readline() for writer in writers)
        time.sleep(0.2)
        assert all(writer.poll() is None for writer in writers)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert folder_bytes(tmp_path) <= 20_000_000
    cache = Cache(tmp_path, memory_bytes=0, disk_bytes=1_000_000)
    found = {number: cache.get(make_key(number)) for number in range(60)}
    assert sum(map(bool, found.values())) == len(list(tmp_path.glob("*.entry"))) > 10
    assert all((record["x"] == number).all() for number, record in found.items() if record)

    leftover = tmp_path / f"{make_key(0)}.{'0' * 32}.part"
    leftover.write_bytes(b"half an entry")
    os.utime(leftover, (0, 0))
    cache.put(make_key("new"), {"x": np.zeros(1)})
    assert not leftover.exists()
