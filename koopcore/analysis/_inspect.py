"""Follows one system through the stages of its fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from koopcore._embed import Embedding, Frames
from koopcore._errors import KoopscopeError
from koopcore._fit import Model, fit_model
from koopcore._job import Job
from koopcore._methods import resolve
from koopcore._numerics._reduce import project, reduce
from koopcore._plan import plan
from koopcore._prepare import Signal
from koopcore._runtime._cache import NO_CACHE, Cache
from koopcore._runtime._resources import CHUNK, one_blas_thread
from koopcore._system import System
from koopcore.typing import Complexes, Floats, Settings

_PSEUDOSPECTRUM_MODES = 32
_SPECTROGRAM_FRAMES = 600


@dataclass(frozen=True)
class Spectrogram:
    times: Floats
    frequencies: Floats
    decibels: Floats
    """(frequencies, times), relative to the largest value."""


@dataclass(frozen=True)
class Mode:
    times: Floats
    course: Complexes
    """The eigenfunction over the first trial that has frames."""
    channel_shares: Floats
    """Each channel's share of the energy that the mode explains."""


def prepared_system(system: System, steps: Mapping[str, Any], cache: Cache) -> System:
    """The system as the preparation steps leave it, at an arbitrary scale."""
    job = Job.at_rate(system, _preparation(steps), None)
    job.check(at_once=1)
    return job.prepared(cache)


def affected(
    systems: Sequence[System], steps: Mapping[str, Any], answer: Mapping[str, Any]
) -> list[System]:
    """The systems that an answer keeps. First, and prepared, is the one that it changes most."""
    planned = plan(systems, _preparation({**steps, **answer})).jobs
    jobs = [job for job in planned if isinstance(job, Job)]
    cache = NO_CACHE
    jobs.sort(key=lambda job: -(job.system.rate or 0))
    if "angles" in answer:
        jobs.sort(key=lambda job: not _asks(replace(job, settings=_preparation(steps)), cache))
    return [job.prepared(cache) for job in jobs[:1]] + [job.system for job in jobs[1:]]


def _asks(job: Job, cache: Cache) -> bool:
    return bool(getattr(job.summarise(cache), "choices", ()))


def _preparation(steps: Mapping[str, Any]) -> Settings:
    return resolve("power-spectrum", steps)[0]  # a method with no window


class Inspection:
    """Units are seconds and Hz; without a rate, samples and cycles a sample."""

    def __init__(self, job: Job, cache: Cache) -> None:
        self.job = job
        self._cache = cache
        self._embedding = Embedding.from_settings(job.settings)
        self._rate = job.rate or 1.0
        try:
            self.spectrum = job.spectrum(cache)
        except KoopscopeError as error:
            raise error.about(job.system.name) from None

    @cached_property
    def signal(self) -> Signal:
        return self.job.signal(self._cache)

    @cached_property
    def _frames(self) -> Frames:
        return Frames(self.signal.values, self.signal.lengths, self._embedding)

    @cached_property
    def _model(self) -> Model:
        with one_blas_thread():
            return fit_model(self._frames, self.job.settings)

    @cached_property
    def singular_values(self) -> Floats:
        """Relative to the first: those that were fitted, and some beyond the cut."""
        fitted = len(self.spectrum.singular_values)
        if self.job.settings["basis"] == "predictive":  # it makes no cut by singular value
            return self.spectrum.singular_values
        with one_blas_thread():
            values = reduce(self._frames, fitted + 16).singular_values
        return np.asarray(values / values[0])

    @cached_property
    def spectrogram(self) -> Spectrogram:
        """Power over all channels in the longest trial, under a Hann taper as long as a frame."""
        trial = max(self.signal.trials, key=lambda trial: trial.shape[1])
        size = min(max(self._embedding.span, 8), trial.shape[1])
        starts = np.arange(0, trial.shape[1] - size + 1, self._embedding.hop)
        starts = starts[:: -(-len(starts) // _SPECTROGRAM_FRAMES)]
        length, taper = max(size, 128), np.hanning(size + 1)[:-1]
        power = np.zeros((len(starts), length // 2 + 1))
        windows = np.lib.stride_tricks.sliding_window_view(trial, size, axis=1)
        for first in range(0, len(trial), batch := max(1, CHUNK // power.size)):
            transform = np.fft.rfft(windows[first : first + batch, starts] * taper, length)
            power += (np.abs(transform) ** 2).sum(axis=0)
        # Keep the peaks when there are more frequencies than can be drawn.
        bins = np.arange(0, power.shape[1], -(-power.shape[1] // 300))
        power = np.maximum.reduceat(power, bins, axis=1)
        decibels = 10 * np.log10(np.maximum(power.T / (power.max() or 1.0), 1e-8))
        frequencies = np.fft.rfftfreq(length, 1 / self._rate)[bins]
        return Spectrogram(
            (starts + size / 2) / self._rate, np.asarray(frequencies, float), decibels
        )

    def pseudospectrum(self, points: Complexes) -> Floats:
        """The least residual that any function in the modes' span has at each point.

        This is ResDMD's pseudospectrum (Colbrook and Townsend 2024). Of a large fit, only the most
        important modes are spanned, which gives an upper bound.
        """
        model, spectrum = self._model, self.spectrum
        moments = model.reduction.moments
        if len(model.vectors) > min(len(model.eigenvalues), _PSEUDOSPECTRUM_MODES):
            ranked = np.r_[spectrum.eigenvalues, spectrum.dropped_eigenvalues]
            vectors = model.vectors[:, self._nearest(ranked[:_PSEUDOSPECTRUM_MODES])]
            moments = moments.in_basis(linalg.orth(np.c_[vectors.real, vectors.imag], 1e-10))
        power, axes = np.linalg.eigh(moments.xx)
        seen = power > 1e-12
        moments = moments.in_basis(axes[:, seen] / np.sqrt(power[seen]))
        if not seen.any():
            return np.ones(points.shape)
        rows = []
        with one_blas_thread():
            for row in np.atleast_2d(points):
                z = row[:, None, None]
                forms = moments.yy - z * moments.xy.T - z.conj() * moments.xy
                rows.append(np.linalg.eigvalsh(forms)[:, 0] + np.abs(row) ** 2)
        return np.sqrt(np.maximum(np.reshape(rows, points.shape), 0.0))

    def pseudospectrum_grid(
        self, left: float, right: float, top: float
    ) -> tuple[Complexes, Floats]:
        """Points over a rectangle and their values. The lower half mirrors the upper."""
        upper = np.linspace(left, right, 61) + 1j * np.linspace(0, top, 31)[:, None]
        values = self.pseudospectrum(upper)
        return np.r_[upper[:0:-1].conj(), upper], np.r_[values[:0:-1], values]

    def mode(self, index: int) -> Mode:
        """The channels and time course of `spectrum.eigenvalues[index]`."""
        frames, reduction = self._frames, self._model.reduction
        vector = self._model.vectors[:, self._nearest(self.spectrum.eigenvalues[[index]])[0]]
        parts = reduction.basis @ np.c_[vector.real, vector.imag]
        if not reduction.by_frame:
            parts = np.concatenate(list(project(frames, parts)))
        energy = (frames.transpose_times(parts) ** 2).reshape(len(frames.values), -1).sum(axis=1)
        course = parts[: frames.last_rows[0] + 1] @ np.array([1, 1j])
        centres = np.arange(len(course)) * self._embedding.hop + self._embedding.span / 2
        return Mode(
            centres / self._rate, course / (np.abs(course).max() or 1.0), energy / energy.sum()
        )

    def _nearest(self, eigenvalues: Complexes) -> list[int]:
        return [int(np.abs(self._model.eigenvalues - value).argmin()) for value in eigenvalues]
