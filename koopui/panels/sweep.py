"""A sweep and a robustness map: their controls, their figure, and what a click applies."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from koopcore import METHODS, SETTINGS, applicable, defaults
from koopcore.export import cells_csv
from koopcore.plot import SweepChart
from koopcore.tuning import (
    CLOSE,
    FRAMES,
    MOST_STEPS,
    OBJECTIVES,
    Sweep,
    Sweeper,
    default_names,
    default_objective,
    joined,
    optional,
    parse,
    split,
    sweepable,
    usual_values,
    word,
)
from koopui import address, charts, results, widgets
from koopui.jobs import Job
from koopui.panels import pinned, running, work
from koopui.panels.evidence import independence
from koopui.state import Session
from koopui.text import markdown

_HEIGHT = 420
_VALUES_HELP = (
    "Give each one's values below, with commas between them. The range 4:32:4 means from 4 to 32 "
    "in steps of 4, and off means not set. With window and delays, a cell has one or the other."
)
_CONCLUSIONS = {"group-test": "The groups differ", "agreement": "The distances keep their order"}


def sweep(current: Session) -> None:
    systems, whole = current.dataset.systems, work.settled(current)
    left, right = st.columns([5, 2], gap="medium")
    with right, st.container(gap="xsmall"):
        objective, texts = _objective(current), _axes_inputs(current, whole)
        extend = st.toggle(
            "Extend at the edge",
            help=f"Where a winner lies at the grid's edge, tries up to {MOST_STEPS} steps beyond. "
            "The held-out score and the p-value allow for it.",
            **address.bound("sweep-extend", True),
        )
        search = st.toggle(
            "Coarse-to-fine search",
            help="Tries up to 10 values of each setting between its least and its greatest, and "
            "twice narrows to the two best (Guilhot et al. 2024). With labels, a third of the "
            "subjects is held out.",
            **address.bound("sweep-search", False),
        )
        independent = OBJECTIVES[objective].needs_groups and independence(current)
        show = _shown(list(texts))
        pinned.buttons(current)
    start = _without(whole, list(texts))
    # What the page opens on runs by itself. Once the user changes it, they say when it is ready.
    names = ["objective", "extend", "search", "over", *(f"{name}-values" for name in texts)]
    choices = [address.get(f"sweep-{name}", list[str]()) for name in names]
    unasked = choices == st.session_state.setdefault("sweep-opened", choices) or not any(choices)
    with left:
        with results.explained(current):
            over = {name: parse(name, text) for name, text in texts.items()}
        how = {"search": search, "independent": independent, "extend": extend}
        sample = work.sample(current, start)
        key = [*over.items()], start, objective, how, sample
        make = partial(
            Sweeper, systems, over, start, objective, results.cache(), sample=sample, **how
        )
        job, run = work.keep(current, "Sweep", key, make, unasked)
        _show(current, job, run, "sweep", show)
    pinned.show(current, sample)


def robustness(current: Session) -> None:
    systems, start = current.dataset.systems, work.settled(current)
    left, right = st.columns([5, 2], gap="medium")
    with right:
        options = [name for name in _allowed(current) if name in _CONCLUSIONS]
        bound = address.bound("map-conclusion", options[0], options)
        conclusion = st.radio("Conclusion", options, format_func=_CONCLUSIONS.__getitem__, **bound)
        st.caption((objective := OBJECTIVES[conclusion]).summary)
        independent = objective.needs_groups and independence(current)
    with left:
        how: dict[str, Any] = {"independent": independent, "sample": work.sample(current, start)}
        make = partial(Sweeper, systems, None, start, conclusion, results.cache(), **how)
        job, run = work.keep(current, "Robustness map", (start, conclusion, how), make)
        _show(current, job, run, "robustness")
    ranges = [
        f"{SETTINGS[name].label.lower()} {word(values[0])} to {word(values[-1])}"
        for name, values in run.work.axes.items()
    ]
    flattered = " If you tuned on these labels, your own cell is flattered: go by the share."
    right.caption(
        f"The map covers what another careful user might have chosen: {joined(ranges)}."
        + flattered * objective.needs_groups
    )


def _allowed(current: Session) -> list[str]:
    labelled = OBJECTIVES[default_objective(current.dataset.systems)].needs_groups
    return [name for name, entry in OBJECTIVES.items() if labelled or not entry.needs_groups]


def _objective(current: Session) -> str:
    options = [
        name
        for name in _allowed(current)
        if OBJECTIVES[name].threshold is None
        and (OBJECTIVES[name].pairs or METHODS[current.method].spectral)
    ]
    usual = default_objective(current.dataset.systems)
    usual = usual if usual in options else options[0]
    chosen: str = st.selectbox(
        "Objective",
        options,
        format_func=lambda name: OBJECTIVES[name].title,
        help=OBJECTIVES[address.get("sweep-objective", usual, options)].summary,
        **address.bound("sweep-objective", usual, options),
    )
    return chosen


def _axes_inputs(current: Session, start: dict[str, Any]) -> dict[str, str]:
    """The names of the swept settings, with their values as text."""
    options, usual = sweepable(start), default_names(start)
    names = st.multiselect(
        "Settings to sweep",
        options,
        format_func=lambda name: SETTINGS[name].label,
        help=_VALUES_HELP,
        **address.bound("sweep-over", usual, options),
    )
    names, texts = list(dict.fromkeys(names or usual)), {}
    for name in names:
        # Without the sidebar's own values, so that applying a cell leaves the sweep as it is.
        values = usual_values(name, current.dataset.systems, _without(start, names))
        offer = ", ".join(map(word, values))
        bound = address.bound(f"sweep-{name}-values", offer)
        texts[name] = st.text_input(f"Values of {name}", placeholder=offer, **bound) or offer
    return texts


def _without(settings: dict[str, Any], swept: Sequence[str]) -> dict[str, Any]:
    """Those that no cell changes. A cell of window or delays can change the embedding."""
    gone = set(swept)
    if gone & {*FRAMES, "embedding"}:
        usual = defaults(settings["method"])
        gone |= {name for name in usual if optional(name) and settings.get(name) == usual[name]}
        gone |= {"embedding"} if settings["embedding"] != "wavelet" else set()
    gone |= set(FRAMES) if set(swept) & set(FRAMES) else set()
    return {name: value for name, value in settings.items() if name not in gone}


def _shown(swept: list[str]) -> list[str]:
    if len(options := SweepChart.axes(swept)) < 3:
        return []
    return st.multiselect(
        "Show",
        options,
        format_func=lambda name: SETTINGS[name].label,
        max_selections=2,
        **widgets.bound(
            "sweep-show",
            address.get("sweep-show", options[:2], options)[:2],
            partial(address.put, "sweep-show"),
        ),
    )


def _show(
    current: Session, job: Job[None], run: work.Run[Sweeper], name: str, show: Sequence[str] = ()
) -> None:
    def chart() -> SweepChart:
        sweeper = run.now
        return SweepChart(sweeper.result(), sweeper.points, _rate(current, sweeper), show)

    def choose(point: tuple[Any, ...]) -> None:
        run.save(run.now.result())
        current.apply(*split(run.work.settings(point)))

    def draw() -> None:
        result = (drawn := chart()).result
        marked, opened = (_cell_of(result, own) for own in (current.values, run.opened))
        # To move a slider to a cell that is on show is to choose it too.
        moved = marked != opened and any(cell.values == marked for cell in result.counted)
        if run.counts or (moved and result.best):
            run.save(result)
        elif job.done and result.best is None and len(result.counted) > 1:
            current.remember(result)
        words = " ".join([result.sentence, *result.details])
        st.markdown(markdown(words) if result.counted or job.done else _question(result))
        work.controls(job, "Start the sweep")
        charts.show(drawn.figure(_HEIGHT, marked), name, "The score at each setting", grow=True)
        st.caption(_caption(result, drawn.hidden))
        with st.container(horizontal=True, vertical_alignment="center"):
            best = result.best if len(result.cells) > 1 else None
            if best and st.button("Apply the best", icon=":material/star:"):
                choose(best.values)
                st.rerun()
            if result.cells and not job.running:
                file = partial(cells_csv, result), "sweep.csv", "text/csv"
                icon = ":material/download:"
                st.download_button(
                    "Cells as CSV", *file, icon=icon, type="tertiary", on_click="ignore"
                )
        work.notes(current, result.warnings)

    def clicked(row: int, column: int) -> None:
        if point := chart().clicked(row, column):
            choose(point)

    running.live(job, draw)
    charts.on_cell_click(name, clicked)


def _cell_of(result: Sweep, values: dict[str, Any]) -> tuple[Any, ...]:
    """The cell that these values would be."""
    active = applicable(result.start["method"], values)
    return tuple(None if optional(n) and n not in active else values[n] for n in result.swept)


def _question(result: Sweep) -> str:
    names = joined([SETTINGS[name].label.lower() for name in result.swept])
    what = "conclusion" if OBJECTIVES[result.objective].threshold else "score"
    return f"How does the {what} depend on the {names}?"


def _rate(current: Session, sweeper: Sweeper) -> float | None:
    """The prepared signals' rate, if all have one."""
    rates: list[Any] = [system.rate for system in sweeper.scorer.systems]
    return (
        (sweeper.scorer.rate or min(rates)) / current.values["downsample"] if all(rates) else None
    )


def _caption(result: Sweep, hidden: Sequence[str]) -> str:
    words = ["Click a cell to apply it. Red marks your settings, and × what is impossible."]
    if result.extend and result.complete and "extended" in "".join(result.details):
        words.append("Beyond the edge, only the winners' neighbours are tried.")
    if hidden:
        words.append(
            f"Each cell has its best {joined([SETTINGS[n].label.lower() for n in hidden])}."
        )
    if result.best and len(result.counted) > 2:
        near = "2 points" if OBJECTIVES[result.objective].is_share else CLOSE
        words.append(f"Within {near} of ★: {len(result.good):,} of {len(result.counted):,}.")
    if result.search and result.held:
        words.append(f"Scores leave out the held-out {result.held}.")
    return " ".join(words)
