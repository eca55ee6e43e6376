"""Do brain regions differ in their dynamics? (Zhang et al. 2025, appendix C.5)"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from koopcore import (
    METHODS,
    SETTINGS,
    Comparison,
    DataError,
    ResourceError,
    Setting,
    System,
    listed,
    table,
    unknown,
)
from koopcore.evidence import SHUFFLING, GroupTest, group_test
from koopcore.typing import Entry, Floats, Settings
from koopstudies import _metrics as metrics
from koopstudies._outcome import UNDECIDED, Claim, Exhibit, Figure, Heatmap, Outcome, Table
from koopstudies._study import OWN_METHODS, WEIGHTED, Context, Study

SAMPLE = "fmri_rest.npz"
MOST_SYSTEMS = 5000
_METHODS = ("koopstd", WEIGHTED, *OWN_METHODS, "power-spectrum")
_AUDITORY = ("Heschl", "Temporal_Sup", "Temporal_Mid", "Rolandic_Oper", "Insula")

# fmt: off
_SETTINGS = table(
    replace(SETTINGS["window"], default=10),
    SETTINGS["hop"],
    replace(SETTINGS["rank"], default=50),
    Setting("whole_brain", "Whole brain", bool, False,
            "Use all 47 regions of the sample, and not only five around the auditory cortex."),
    Setting("regions_are", "In your data, regions are", str, "auto",
            "channels: each recording is one subject, with a channel for each region. groups: each "
            "recording is one region of one subject. auto: groups, if every recording has a group "
            "and a subject and some subject is in two groups.",
            choices=("auto", "channels", "groups")),
    Setting("join_sides", "Join left and right", bool, True,
            "Channels named NAME_L and NAME_R are the two channels of one region."),
    Setting("regions", "Regions", str, None, "Keep only these regions, separated by commas."),
    *SHUFFLING.values(),
)
# fmt: on


def region_systems(recordings: Sequence[System], settings: Settings) -> list[System]:
    """One system for each region of each recording, with the region as its group."""
    recordings = [  # an image whose name gives no subject counts as one
        own if own.subject else own.replace(subject=own.labels.get("image")) for own in recordings
    ]
    labels = {(system.subject, system.group) for system in recordings}
    labelled = all(None not in pair for pair in labels)
    crossed = labelled and len({subject for subject, _ in labels}) < len(labels)
    if settings["regions_are"] == "groups" or (settings["regions_are"] == "auto" and crossed):
        if not labelled:
            raise DataError(
                "Some recordings have no group or no subject. Give each its region as its group, "
                "and its subject, or set regions_are to channels."
            )
        return list(recordings)
    if not settings["regions"]:  # refuse before making a system of every voxel
        _require_few(sum(len(system.channels) for system in recordings) // 2)
    return [part for system in recordings for part in _split(system, settings["join_sides"])]


def region_matrix(comparison: Comparison) -> Floats:
    """Mean distances between regions, in the order of their first systems.

    A subject's own regions resemble each other, and only cells off the diagonal could hold such
    pairs. So with several subjects, only pairs from different ones count.
    """
    groups, subjects = np.array(comparison.groups), np.array(comparison.subjects)
    several = len(set(comparison.subjects)) > 1
    counted = subjects[:, None] != subjects if several else ~np.eye(len(groups), dtype=bool)
    members = (groups[:, None] == list(dict.fromkeys(groups))).astype(np.float64)
    total, count = (members.T @ m @ members for m in (comparison.distances * counted, counted))
    return np.asarray(np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0))


def _compute(settings: Settings, context: Context) -> Outcome:
    own = bool(context.systems)
    systems = region_systems(context.systems or _sample(context.samples), settings)
    systems = _chosen(systems, settings, () if own or settings["whole_brain"] else _AUDITORY)
    regions = list(dict.fromkeys(str(system.group) for system in systems))
    shared = {name: settings[name] for name in ("window", "hop", "rank")}
    found = {m: context.compare(systems, m, metrics.settings_for(m, shared)) for m in _METHODS}
    matrices = {method: region_matrix(result) for method, result in found.items()}
    shuffling = {name: settings[name] for name in SHUFFLING}
    repeated = len(systems) > len(regions)
    tests = {m: group_test(result, **shuffling) for m, result in found.items() if repeated}
    weighted = found[WEIGHTED]

    subjects = len({system.subject for system in systems})
    source = "your data" if own else "resting-state recordings from neurolib, not the paper's data"
    return Outcome(
        _sentence(tests[WEIGHTED])
        if tests
        else "With one recording of each region there is a matrix, but nothing to test it against.",
        f"{len(regions):,} regions × {subjects:,} subject{'s' * (subjects > 1)}, from {source}. "
        "The paper has 5 auditory regions × 68 people who listen to a story.",
        [] if own else [_CLAIM],
        [
            *(_test_tables(tests) if tests else []),
            *(_matrix_table(m, regions, matrix) for m, matrix in matrices.items()),
        ],
        _figures(found, matrices, regions),
        [Exhibit("Brain regions", STUDY.question, systems, WEIGHTED, weighted.settings)],
        _notes(systems, found, tests),
    )


def _sentence(test: GroupTest) -> str:
    finding = "differ" if test.p_value <= 0.05 else "show no clear difference"
    return f"By weighted KoopSTD, the regions {finding} in their dynamics (p = {test.p_value:.2g})."


def _sample(folder: Path) -> list[System]:
    with np.load(folder / SAMPLE) as file:
        pairs, channels = zip(file["X"], file["subject"], strict=True), file["channels"].tolist()
        return [System(data, None, name, subject=name, channels=channels) for data, name in pairs]


def _split(system: System, join_sides: bool) -> list[System]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(system.channels):
        region = re.sub(r"(?<=.)_[LR]$", "", name) if join_sides else name
        places.setdefault(region, []).append(place)
    trials = system.trials
    return [
        System(
            [trial[:, columns] for trial in trials],
            *(system.rate, f"{system.name} {region}", region, system.subject or system.name),
            channels=[system.channels[column] for column in columns],
            conditions=system.conditions,
        )
        for region, columns in places.items()
    ]


def _chosen(systems: Sequence[System], settings: Settings, usual: Sequence[str]) -> list[System]:
    """Those of the wanted regions, region by region."""
    present = list(dict.fromkeys(str(system.group) for system in systems))
    named = [name.strip() for name in (settings["regions"] or "").split(",") if name.strip()]
    order = {name: place for place, name in enumerate(named or usual or present)}
    for name in order:
        if name not in present:
            raise unknown("region", name, present)
    if len(order) < 2:
        raise DataError(
            f"There is one region, {listed(list(order))}, and a comparison needs two. Give each "
            "region a channel of its own, or make the regions groups."
        )
    kept = [system for system in systems if system.group in order]
    _require_few(len(kept))
    return sorted(kept, key=lambda system: order[str(system.group)])


def _require_few(count: int) -> None:
    if count > MOST_SYSTEMS:
        raise ResourceError(
            f"Regions × recordings come to more than the limit of {MOST_SYSTEMS:,}. Keep fewer "
            "regions. If the channels are voxels, give each region a recording of its own."
        )


def _test_tables(tests: Mapping[str, GroupTest]) -> list[Table]:
    overall = Table(
        "Do regions differ",
        {
            "Metric": [METHODS[method].title for method in tests],
            "R²": [test.effect_size for test in tests.values()],
            "p": [test.p_value for test in tests.values()],
            "Smallest possible p": [test.smallest_p for test in tests.values()],
            "Design": [test.design for test in tests.values()],
        },
        "PERMANOVA. Regions are shuffled only as the subjects allow: within each, if each has all.",
    )
    pairs = tests[WEIGHTED].contrasts
    columns: dict[str, Sequence[Entry]] = {
        "Regions": [f"{pair.first} and {pair.second}" for pair in pairs],
        "R²": [pair.effect_size for pair in pairs],
        "p": [pair.p_value for pair in pairs],
        "Adjusted p": [pair.adjusted_p for pair in pairs],
        "Smallest possible p": [pair.smallest_p for pair in pairs],
    }
    caption = "By weighted KoopSTD, adjusted by Benjamini and Hochberg's method."
    return [overall, Table("Pairs of regions", columns, caption)] if pairs[1:] else [overall]


def _matrix_table(method: str, regions: Sequence[str], matrix: Floats) -> Table:
    cells = [[None if np.isnan(value) else value for value in row] for row in matrix.tolist()]
    return Table(f"Regions by {method}", {"": regions, **dict(zip(regions, cells, strict=True))})


def _figures(
    found: Mapping[str, Comparison], matrices: Mapping[str, Floats], regions: Sequence[str]
) -> list[Figure]:
    return [
        Figure(
            "Region matrix",
            "The mean distance between two regions. With several subjects it is taken between "
            "different ones, so the diagonal shows how much a region varies from one to the next.",
            [Heatmap(METHODS[m].title, matrix, regions, regions) for m, matrix in matrices.items()],
        ),
        Figure(
            "Maps",
            "Each point is one region of one subject.",
            [metrics.mds_plot(METHODS[m].title, result) for m, result in found.items()],
        ),
    ]


def _notes(
    systems: Sequence[System], found: Mapping[str, Comparison], tests: Mapping[str, GroupTest]
) -> list[str]:
    notes: list[str] = [line for result in found.values() for line in result.warnings]
    notes += [line for test in tests.values() for line in test.warnings]
    if len(widths := {len(system.channels) for system in systems}) > 1:
        notes.append(
            f"The regions have from {min(widths):,} to {max(widths):,} channels, which alone can "
            "set their spectra apart. Check the result with the same number for each."
        )
    return list(dict.fromkeys(notes))


_CLAIM = Claim(
    "A1, LBelt and MBelt have like dynamics, PBelt and RI differ, and this follows myelination.",
    UNDECIDED,
    "The paper's recordings are not included, and the sample's atlas does not divide the auditory "
    "cortex so finely. Run the study on such data to test it.",
)

STUDY = Study(
    "Brain regions (fMRI)",
    "Do brain regions differ in their dynamics, across subjects?",
    "After Zhang et al. 2025, section 4.4",
    _SETTINGS,
    _compute,
    full={"whole_brain": True},
    takes_systems=True,
    samples=(SAMPLE,),
)
