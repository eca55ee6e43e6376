"""All that one browser session remembers."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from koopcore import (
    DEFAULT_METHOD,
    METHODS,
    QUESTIONS,
    SETTINGS,
    Finding,
    KoopscopeError,
    Result,
    System,
    applicable,
    carried_over,
    default_cache,
    defaults,
    plan,
    unique_names,
)
from koopcore.analysis import Inspection
from koopui.datasets import Dataset
from koopui.jobs import Jobs
from koopui.samples import SAMPLE_SETS

OWN = "own"
SIMULATION = "simulation"
STUDY = "study"
PROJECT = "project"
_SCALED_BY = ("prepare", "embed", "fit")


@dataclass
class Session:
    data: str = next(iter(SAMPLE_SETS))
    datasets: dict[str, Dataset] = field(default_factory=dict)
    closed: dict[str, Dataset] = field(default_factory=dict)
    """The data that were closed last, so that this can be undone."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The data that had to leave the memory, each with any name under which it is saved."""
    method: str = DEFAULT_METHOD
    chosen: dict[str, Any] = field(default_factory=dict)
    """The settings that the user has changed. The rest follow the method's defaults."""
    set_aside: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)
    """The method and chosen settings with which each dataset was left; under "", the last."""
    uploads: int = 0
    """Counts uploads; an uploader is emptied by giving it a new key."""
    jobs: Jobs = field(default_factory=Jobs)
    """Shared by all tabs of a workspace, as the datasets are."""
    inspections: tuple[object, dict[str, tuple[object, Inspection]]] = (None, {})
    """Of these data, by name, each with what it rests on."""

    @property
    def dataset(self) -> Dataset:
        if self.data not in self.datasets:
            sample = SAMPLE_SETS[self.data]
            with st.spinner("Loading the sample"):
                systems = sample.make()
            self.datasets[self.data] = Dataset.of(sample.title, sample.description, systems)
            self.dataset.lent = self.dataset.size
        return self.datasets[self.data]

    @property
    def titles(self) -> dict[str, str]:
        """The datasets that can be chosen."""
        own = {key: data.title for key, data in self.datasets.items() if key not in SAMPLE_SETS}
        titles = own | {key: sample.title for key, sample in SAMPLE_SETS.items()}
        return dict(zip(titles, unique_names(list(titles.values())), strict=True))

    @property
    def is_own(self) -> bool:
        """Whether the chosen data are the user's files or one of their projects."""
        return self.data == OWN or self.data.startswith(PROJECT)

    @property
    def values(self) -> dict[str, Any]:
        return defaults(self.method) | self.scale | self.chosen

    @property
    def scale(self) -> dict[str, Any]:
        """The downsampling and the frame that the data call for, where they are not the usual."""
        method, systems = self.spectral_method, self.dataset.systems
        if not METHODS[self.method].spectral:
            return {}
        given = {n: v for n, v in self.given(method).items() if SETTINGS[n].stage in _SCALED_BY}
        known, key = self.dataset.scales, repr((self.dataset.version, method, given))
        if (scale := known.get(key)) is None:
            usual, found = defaults(method) | given, {}
            with suppress(KoopscopeError):  # a page says why
                found = plan(systems, given | {"method": method}, default_cache(True)).settings
            scale = known[key] = {n: v for n, v in found.items() if v != usual.get(n, v)}
        return scale

    def given(self, method: str | None = None) -> dict[str, Any]:
        """The chosen settings that apply to the method."""
        method = method or self.method
        names = applicable(method, defaults(method) | self.chosen)
        return {name: self.chosen[name] for name in names if name in self.chosen}

    @property
    def spectral_method(self) -> str:
        """The method, or the default in place of one that fits no modes."""
        return self.method if METHODS[self.method].spectral else DEFAULT_METHOD

    @property
    def preparation(self) -> dict[str, Any]:
        """The preparation steps that are on."""
        usual, own = defaults(self.method), self.scale | self.chosen
        return {n: v for n, v in own.items() if SETTINGS[n].stage == "prepare" and v != usual[n]}

    @property
    def data_key(self) -> tuple[Dataset, int, str]:
        """Equal for as long as the systems and their labels stay the same."""
        return self.dataset, self.dataset.version, self.dataset.by

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for as long as the data, the method and the settings stay the same."""
        return (*self.data_key, self.method, self.given())

    @property
    def findings(self) -> list[Finding]:
        """Those that still hold, for the report."""
        found = self.dataset.findings.values()
        return [own for state, own in found if state in self._states(own)]

    def remember(self, result: Result, any_settings: bool = False) -> None:
        """Put a result in the report until the data change, or the settings if it rests on them."""
        found = Finding.of(result, self.dataset.by)
        state = self._states(found)[any_settings]
        self.dataset.findings[found.title, found.by] = state, found

    def _states(self, found: Finding) -> tuple[object, object]:
        """What a finding rests on: the data and the settings, or the data alone."""
        data = self.dataset.basis(found)
        return (data, self.method, self.given()), data

    def apply(self, method: str, settings: Mapping[str, Any]) -> None:
        """Take this method and these settings, and the method's defaults for the rest."""
        usual = defaults(method)
        self.choose_settings(method, {n: v for n, v in settings.items() if usual.get(n, v) != v})
        # A value that equals the default must be held too, where the data would choose another.
        for name in ("downsample", "window", "delays"):
            if name in settings and self.values[name] != settings[name]:
                self.chosen[name] = settings[name]

    def show(self, key: str, title: str, description: str, systems: Iterable[System]) -> None:
        """Switch to these systems, which replace any under `key`: SIMULATION or STUDY."""
        self.datasets[key] = Dataset.of(title, description, systems)
        self.choose_data(key)
        for name in [name for name in self.chosen if SETTINGS[name].stage == "prepare"]:
            del self.chosen[name]

    def choose_method(self, method: str) -> None:
        self.choose_settings(method, carried_over(self.chosen, self.method, method))

    def choose_setting(self, name: str, value: Any) -> None:
        """A window or a number of delays also chooses the embedding that has one."""
        self.chosen[name], now = value, self.values["embedding"]
        if name in ("window", "delays") and (name == "delays") != (now == "delays"):
            self.chosen["embedding"] = "delays" if name == "delays" else "stft"
            if self.chosen["embedding"] == defaults(self.method)["embedding"]:
                del self.chosen["embedding"]

    def answer(self, keywords: Mapping[str, Any]) -> None:
        """Take on a remedy's or an answer's settings, and any method among them."""
        self.choose_method(keywords.get("method", self.method))
        self.chosen.update({name: value for name, value in keywords.items() if name != "method"})

    @property
    def question(self) -> str:
        """What the method and settings count as the same."""
        values = self.values | {"method": self.method}
        exact = (text for text, own in QUESTIONS.items() if own.items() <= values.items())
        return next(exact, METHODS[self.method].question)

    def choose_settings(self, method: str, chosen: Mapping[str, Any]) -> None:
        """`chosen` is changed in place, since widgets' callbacks hold it."""
        self.method, kept = method, dict(chosen)
        self.chosen.clear()
        self.chosen.update(kept)

    def choose_data(self, key: str) -> None:
        """Preparation belongs to its data, and a project has all its settings to itself."""
        self.set_aside[self.data] = self.method, dict(self.chosen)
        if not self.data.startswith(PROJECT):
            self.set_aside[""] = self.set_aside[self.data]
        method, shared = self.set_aside.get("", self.set_aside[self.data])
        own_method, own = self.set_aside.get(key, (method, {}))
        if key.startswith(PROJECT) and key in self.set_aside:
            self.choose_settings(own_method, own)
        else:
            chosen = {n: v for n, v in shared.items() if SETTINGS[n].stage != "prepare"}
            chosen |= {n: v for n, v in own.items() if SETTINGS[n].stage == "prepare"}
            self.choose_settings(method, chosen)
        self.data = key

    def close(self) -> None:
        """Drop the chosen files, project, simulation or study."""
        closed = self.data
        self.choose_data(next(key for key in self.titles if key != closed))
        if closed in self.datasets:
            self.closed.clear()
            self.closed[closed] = self.datasets.pop(closed)
        self.tidy()

    def reopen(self, key: str) -> None:
        """Undo `close`. If other data have taken their place, they open beside those."""
        if dataset := self.closed.pop(key, None):
            key = f"{PROJECT} {id(dataset):x}" if key in self.datasets else key
            self.datasets[key] = dataset
            self.choose_data(key)

    def tidy(self) -> None:
        """Let go of the work on data that have been changed or closed."""
        self.jobs.drop(self.is_stale)
        if self.is_stale(self.inspections[0]):
            self.inspections = None, {}

    def is_stale(self, key: object) -> bool:
        """Whether it is, or holds, the `data_key` of data that have been changed or closed."""
        match key:
            case tuple([Dataset() as data, int(version), *_]):
                return data.version != version or data not in self.datasets.values()
            case tuple():
                return any(map(self.is_stale, key))
        return False

    def show_own(self) -> Dataset:
        """The user's open project, or else their files, which are switched to."""
        if not self.is_own:
            if OWN not in self.datasets:  # the preparation of closed files is not for new ones
                self.set_aside.pop(OWN, None)
            self.choose_data(OWN)
            self.datasets.setdefault(OWN, Dataset("Your files", "Your own recordings."))
        return self.dataset
