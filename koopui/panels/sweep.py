"""A sweep and a robustness map: their controls, their figure, and what a click applies."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from koopcore import METHODS, SETTINGS
from koopcore.export import cells_csv
from koopcore.plot import SweepChart
from koopcore.tuning import (
    CLOSE,
    OBJECTIVES,
    Sweep,
    Sweeper,
    default_names,
    default_objective,
    parse,
    split,
    sweepable,
    usual_values,
    word,
)
from koopui import charts, results, widgets
from koopui.panels import history, work
from koopui.panels.evidence import independence
from koopui.state import Session
from koopui.text import markdown

_HEIGHT = 420
_NOTHING = "Nothing"
_VALUES_HELP = (
    "Give its values below, with commas between them. "
    "The range 4:32:4 means from 4 to 32 in steps of 4, and off means not set."
)
_CONCLUSIONS = {"group-test": "The groups differ", "agreement": "The distances keep their order"}


@dataclass
class _Plan:
    """What the user has chosen, for one dataset and method."""

    key: object
    names: list[str]
    objective: str = ""
    conclusion: str = ""
    search: bool = False
    typed: dict[str, str] = field(default_factory=dict)
    offered: dict[str, list[Any]] = field(default_factory=dict)


def sweep(current: Session) -> None:
    plan, systems = _plan(current), current.dataset.systems
    sentence = st.empty()
    left, right = st.columns([5, 2], gap="medium")
    with right, st.container(gap="xsmall"):
        options = [
            name
            for name in _allowed(current)
            if OBJECTIVES[name].threshold is None
            and (OBJECTIVES[name].pairs or METHODS[current.method].spectral)
        ]
        usual = default_objective(systems)
        objective = next(name for name in (plan.objective, usual, *options) if name in options)
        st.selectbox(
            "Objective",
            options,
            format_func=lambda name: OBJECTIVES[name].title,
            help=OBJECTIVES[objective].summary,
            **widgets.bound("tune-objective", objective, partial(setattr, plan, "objective")),
        )
        texts = _axes_inputs(current, plan)
        st.toggle(
            "Coarse-to-fine search",
            help="Tries 10 values of each setting between its least and its greatest, and twice "
            "narrows to the two best (Guilhot et al. 2024). With labels, a third of the subjects "
            "is held out.",
            **widgets.bound("tune-search", plan.search, partial(setattr, plan, "search")),
        )
        independent = OBJECTIVES[objective].needs_groups and independence(current)
    # Without the swept settings, so that applying a cell leaves the sweep as it is.
    start = {"method": current.method} | {
        n: v for n, v in current.given().items() if n not in texts
    }
    with left:
        with results.explained(current):
            over = {name: parse(name, text) for name, text in texts.items()}
            task = work.keep(
                "sweep",
                (current.data_key, start, list(over.items()), objective, plan.search, independent),
                lambda: Sweeper(
                    systems,
                    over,
                    start,
                    objective,
                    results.cache(),
                    plan.search,
                    independent=independent,
                ),
                tuple(current.values[name] for name in over),
            )
        result, place = _show(current, task, sentence, "Start the sweep")
    with right:
        if result.best and len(result.cells) > 1:
            st.button(
                "Apply the best",
                icon=":material/star:",
                width="stretch",
                on_click=current.apply,
                args=split(result.settings_of(result.best)),
            )
        if result.cells and not task.running:
            st.download_button(
                "Cells as CSV",
                partial(cells_csv, result),
                "sweep.csv",
                "text/csv",
                icon=":material/download:",
                type="tertiary",
                on_click="ignore",
            )
    results.notes([*result.warnings, *results.reading_notes(current)])
    work.advance(task, place)


def robustness(current: Session) -> None:
    plan, systems = _plan(current), current.dataset.systems
    sentence = st.empty()
    left, right = st.columns([5, 2], gap="medium")
    with right:
        options = [name for name in _allowed(current) if name in _CONCLUSIONS]
        conclusion = plan.conclusion if plan.conclusion in options else options[0]
        st.radio(
            "Conclusion",
            options,
            format_func=_CONCLUSIONS.__getitem__,
            **widgets.bound("tune-conclusion", conclusion, partial(setattr, plan, "conclusion")),
        )
        st.caption(OBJECTIVES[conclusion].summary)
        independent = OBJECTIVES[conclusion].needs_groups and independence(current)
        st.caption(
            "The map covers what another careful user might have chosen: frames from a quarter to "
            "four times as long as yours, and from half to twice your rank. If you tuned on these "
            "labels, your own cell is flattered, and the share is the better guide."
        )
    start = {"method": current.method} | current.given()
    with left:
        with results.explained(current):
            task = work.keep(
                "robustness",
                (current.key, conclusion, independent),
                lambda: Sweeper(
                    systems, None, start, conclusion, results.cache(), independent=independent
                ),
                tuple(current.values[name] for name in default_names(start)),
            )
        result, place = _show(current, task, sentence, "Start the map")
    results.notes([*result.warnings, *results.reading_notes(current)])
    work.advance(task, place)


def _plan(current: Session) -> _Plan:
    key = (current.dataset, current.method)
    plan: _Plan | None = st.session_state.get("tune-plan")
    if plan is None or plan.key != key:
        names = [*default_names({"method": current.method} | current.given()), _NOTHING]
        plan = st.session_state["tune-plan"] = _Plan(key, names[:2])
    return plan


def _allowed(current: Session) -> list[str]:
    labelled = OBJECTIVES[default_objective(current.dataset.systems)].needs_groups
    return [name for name, entry in OBJECTIVES.items() if labelled or not entry.needs_groups]


def _axes_inputs(current: Session, plan: _Plan) -> dict[str, str]:
    """The names of the swept settings, with their values as text."""
    start = {"method": current.method} | current.given()
    names, texts = sweepable(start), {}
    for index, label in enumerate(("Sweep", "Against")):
        options = [name for name in names if name not in texts] + [_NOTHING] * index
        name = plan.names[index] if plan.names[index] in options else options[0]
        st.selectbox(
            label,
            options,
            format_func=lambda name: SETTINGS[name].label if name in SETTINGS else name,
            help=_VALUES_HELP,
            **widgets.bound(f"tune-axis-{index}", name, partial(plan.names.__setitem__, index)),
        )
        if name == _NOTHING:
            break
        # The offer follows the sidebar, but not a click on one of its own cells.
        if name not in plan.offered or not (
            plan.search or current.values[name] in plan.offered[name]
        ):
            plan.offered[name] = usual_values(name, current.dataset.systems, start)
        texts[name] = plan.typed.get(name) or ", ".join(map(word, plan.offered[name]))
        st.text_input(
            f"Values of {name}",
            label_visibility="collapsed",
            **widgets.bound(
                f"tune-values-{index}", texts[name], partial(plan.typed.__setitem__, name)
            ),
        )
    return texts


def _show(
    current: Session, task: work.Task[Sweeper], sentence: Any, label: str
) -> tuple[Sweep, Any]:
    sweeper, place = task.work, work.button(task, label)
    result, rate = sweeper.result(), _rate(current, sweeper)
    chart = SweepChart(result, sweeper.points, rate)
    marked = tuple(current.values[name] for name in result.swept)
    words = result.sentence
    if result.share is None and sweeper.waiting:
        problems = (cell.problem for cell in result.cells if cell.values == marked)
        words = f"Nothing is scored yet. {next(problems, 'Start, and the cells fill in.')}"
    sentence.markdown(markdown(words))
    charts.show(chart.figure(_HEIGHT, marked), task.name, "The score at each setting", grow=True)
    st.caption(_caption(result))

    def apply(row: int, column: int) -> None:
        if point := chart.clicked(row, column):
            current.apply(*split(sweeper.settings(point)))

    charts.on_cell_click(task.name, apply)
    if len(result.counted) > 1 and not task.running:
        current.remember(result, any_settings=result.best is not None)
        if task.started or not sweeper.waiting:
            task.record = history.save(current, result, task.record)
    return result, place


def _rate(current: Session, sweeper: Sweeper) -> float | None:
    """The prepared signals' rate, if all have one."""
    rates: list[Any] = [system.rate for system in sweeper.scorer.systems]
    return (
        (sweeper.scorer.rate or min(rates)) / current.values["downsample"] if all(rates) else None
    )


def _caption(result: Sweep) -> str:
    words = ["Click a cell to apply it. Red marks your settings, and × what is impossible."]
    if result.best and len(result.counted) > 2:
        near = "2 points" if "%" in OBJECTIVES[result.objective].form else CLOSE
        words.append(f"Within {near} of ★: {len(result.good):,} of {len(result.counted):,}.")
    if result.search and result.held:
        words.append(f"Scores leave out the held-out {result.held}.")
    return " ".join(words)
