"""The list of tuning runs, and any two of them side by side."""

import threading
from typing import Any

import streamlit as st

from koopcore import METHODS, SETTINGS, plot
from koopcore.tuning import (
    OBJECTIVES,
    Sweep,
    difference,
    fingerprint,
    from_record,
    named,
    split,
    word,
)
from koopui import address, charts, results
from koopui.state import Session
from koopui.text import markdown

MOST_RUNS = 50
_saving = threading.Lock()  # a job saves its own sweep


def save(
    runs: list[dict[str, Any]], result: Sweep, earlier: dict[str, Any] | None
) -> dict[str, Any]:
    """Add a run, in place of the `earlier` record of its own unfinished part."""
    record = result.record
    with _saving:
        if record != earlier:
            kept = [run for run in runs if run != earlier]
            runs[:] = kept if record in kept else [*kept, record][-MOST_RUNS:]
    return record


def show(current: Session) -> None:
    records = enumerate(current.dataset.history, 1)
    runs = {number: run for number, record in records if (run := from_record(record))}
    if not runs:
        st.info("Each sweep that you start or choose from is listed here, to compare any two.")
        return
    data = fingerprint(current.dataset.systems)
    rows = [_row(number, run, data) for number, run in reversed(runs.items())]
    st.dataframe(rows, hide_index=True, height=min(38 + 35 * len(rows), 213))

    sentence, columns, chosen = st.empty(), st.columns(2, gap="medium"), {}
    numbers = list(runs)
    for side, (column, number) in enumerate(zip(columns, numbers[-2:], strict=False)):
        chosen[side] = column.selectbox(
            ("First run", "Second run")[side],
            numbers,
            format_func=lambda n: (
                f"Run {n}: {_over(runs[n])}, {OBJECTIVES[runs[n].objective].noun}"
            ),
            label_visibility="collapsed",
            **address.bound(f"history-run-{side}", number, numbers),
        )
    pair = [runs[number] for number in chosen.values()]
    if len(pair) == 2:
        sentence.markdown(markdown(difference(pair[0], pair[1], chosen[0], chosen[1])))
    for side, run in enumerate(pair):
        alike = [other for other in pair if other.objective == run.objective]
        scale = [cell.score for other in alike for cell in other.cells if cell.score is not None]
        with columns[side]:
            figure = plot.sweep(run, scale=scale, height=320)
            charts.show(figure, f"history-{side}", "The score at each setting of this run")
            st.caption(markdown(run.sentence))
            results.notes(run.warnings)
            if run.best:
                st.button(
                    "Apply its best",
                    key=f"history-apply-{side}",
                    icon=":material/star:",
                    on_click=current.apply,
                    args=split(run.settings_of(run.best)),
                )
    st.button(
        "Clear the history",
        icon=":material/delete:",
        type="tertiary",
        on_click=current.dataset.history.clear,
    )


def _over(run: Sweep) -> str:
    return " × ".join(SETTINGS[name].label.lower() for name in run.swept)


def _row(number: int, run: Sweep, data: str) -> dict[str, Any]:
    objective, best = OBJECTIVES[run.objective], run.best
    remarks = {
        "search": run.search,
        "subsample": run.sample,
        "stopped": not run.complete,
        "other data": run.data != data,
    }
    score = f"holds in {run.share or 0:.0%}" if best is None else objective.text(best.score or 0.0)
    return {
        "Run": number,
        "Method": METHODS[run.start["method"]].title,
        "Swept": _over(run),
        "Objective": objective.title,
        "Best": " × ".join(map(word, named(run.swept, best.values).values())) if best else "",
        "Score": score,
        "Held out": "" if run.held_out is None else objective.text(run.held_out),
        "Notes": ", ".join(name for name, applies in remarks.items() if applies),
    }
