"""A study's declaration, and what it is given to run with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from koopcore import (
    METHODS,
    Cache,
    Comparison,
    Setting,
    System,
    check_all,
    compare,
    default_cache,
    unknown,
)
from koopcore.typing import Progress, Settings
from koopstudies._outcome import Outcome

WEIGHTED = "koopstd-weighted"
"""The variant of KoopSTD that the studies set beside the published metrics."""
OWN_METHODS = ("koopstd-predictive", "subspace", "spectral-measure")
"""Koopscope's further methods, which every table also has. No verdict rests on them."""

AS_PUBLISHED = dict.fromkeys(("padding", "rising", "angles", "baselines"), "keep")
"""A study's own data hold no padding, clocks or angles: whatever looks like one is the system's."""

SIZES = ("quick", "default", "full")
_STAGES = {"fit": "systems", "compare": "pairs"}


@dataclass(frozen=True)
class Context:
    """Where and how a study runs. Only `systems` changes its result.

    Attributes:
        samples: The folder of the recordings that ship with Koopscope.
        systems: The user's own, for a study that takes them.
    """

    samples: Path
    progress: Progress = lambda stage, done, total: None
    cache: Cache = field(default_factory=default_cache)
    jobs: int = 1
    scheduler: str | None = None
    systems: Sequence[System] = ()

    def compare(
        self,
        systems: Iterable[System],
        method: str,
        settings: Settings,
        against: Iterable[System] | None = None,
    ) -> Comparison:
        """`koopcore.compare`, with this run's cache, progress and workers."""

        def progress(stage: str, done: int, total: int) -> None:
            self.progress(f"{METHODS[method].title}, {_STAGES[stage]}", done, total)

        how = {"progress": progress, "jobs": self.jobs, "scheduler": self.scheduler}
        given = settings if self.systems else {**AS_PUBLISHED, **settings}
        return compare(systems, method, against=against, cache=self.cache, **{**how, **given})


@dataclass(frozen=True)
class Study:
    """One experiment.

    Attributes:
        question: What it asks, in one sentence.
        source: Author, year and section.
        settings: All that the result depends on, including `seed`.
        quick: What differs from the defaults in a run of under 10 s that needs no torch.
        full: What differs from them at the source's own size.
        command_only: Settings that the page must not offer, besides all free text.
        takes_systems: It can run on `Context.systems` in place of its own data.
        samples: The files and folders of `Context.samples` that it reads.
        remake: The systems of its one exhibit, from the settings, where that takes only seconds.
    """

    title: str
    question: str
    source: str
    settings: Mapping[str, Setting]
    compute: Callable[[Settings, Context], Outcome]
    quick: Settings = field(default_factory=dict)
    full: Settings = field(default_factory=dict)
    command_only: tuple[str, ...] = ()
    takes_systems: bool = False
    samples: tuple[str, ...] = ()
    remake: Callable[[Settings], list[System]] | None = None

    @property
    def page_settings(self) -> dict[str, Setting]:
        """Free text may name a path or a model to download, so it never comes from a browser."""
        return {
            name: setting
            for name, setting in self.settings.items()
            if name not in self.command_only and (setting.kind is not str or setting.choices)
        }

    def resolve(self, size: str = "default", given: Settings | None = None) -> dict[str, Any]:
        """Every setting: the defaults, then the size's, then the `given` ones, checked."""
        if size not in SIZES:
            raise unknown("size", size, SIZES)
        preset = {"quick": self.quick, "full": self.full}.get(size, {})
        defaults = {name: setting.default for name, setting in self.settings.items()}
        return defaults | check_all(self.settings, {**preset, **(given or {})})

    def run(self, context: Context, size: str = "default", **given: Any) -> Outcome:
        return self.compute(self.resolve(size, given), context)
