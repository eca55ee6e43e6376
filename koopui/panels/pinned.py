"""A pinned result beside the current one, with what changed in the settings and in the scores."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from koopcore import (
    METHODS,
    SETTINGS,
    Comparison,
    KoopscopeError,
    System,
    applicable,
    defaults,
    plot,
)
from koopcore.evidence import p_text
from koopcore.tuning import (
    OBJECTIVES,
    Estimate,
    Sample,
    Scorer,
    changes,
    default_objective,
    parse,
    word,
)
from koopcore.typing import Progress
from koopui import address, charts, results
from koopui.jobs import Job
from koopui.panels import running, work
from koopui.state import Session
from koopui.text import markdown

_AT_ONCE = 1.0  # seconds, after which the page shows the progress
_SIDES = ("Pinned", "Current")


@dataclass(frozen=True)
class _Side:
    comparison: Comparison
    scores: dict[str, Estimate]


def buttons(current: Session) -> None:
    """The address holds the pinned settings, and their result is that of the data in use."""
    if len(current.dataset.systems) < 2:
        return
    now, pinned = work.settled(current), _read()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Pin the current result",
            icon=":material/keep:",
            help="Keeps the sidebar's method and settings, to compare with those you try next.",
            disabled=now == pinned,
            on_click=address.put,
            args=("pin", _written(now)),
        )
        if pinned:
            st.button("Unpin", type="tertiary", on_click=address.put, args=("pin", None))
            st.caption("[Pinned and current](#pinned) are side by side below.")


def show(current: Session, sample: Sample | None) -> None:
    now, pinned = work.settled(current), _read()
    if pinned is None or len(current.dataset.systems) < 2:
        return
    st.subheader("Pinned and current", anchor="pinned")
    score = partial(_sides, current.dataset.systems, (pinned, now), sample)
    key = current.data_key, pinned, now, sample
    job = running.keep(current, "pinned", key, lambda: Job(score))
    if not job.started:
        job.start()
        job.wait(_AT_ONCE)
    if job.result:
        _compared(current, job.result)
    else:
        running.live(job, partial(running.controls, job, "Score both", "run-pinned"))


def _written(settings: dict[str, Any]) -> list[str]:
    usual = defaults(settings["method"])
    kept = ("method", "downsample", "window", "delays")  # the data could choose others
    return [f"{n}:{word(v)}" for n, v in settings.items() if n in kept or v != usual[n]]


def _read() -> dict[str, Any] | None:
    """None if there is no pin, or a link has damaged it."""
    texts = dict(own.partition(":")[::2] for own in address.get("pin", list[str]()))
    try:
        values = defaults(method := texts.pop("method", ""))
        values |= {name: parse(name, text)[0] for name, text in texts.items()}
    except KoopscopeError:
        return None
    return {"method": method} | {name: values[name] for name in applicable(method, values)}


def _sides(
    systems: list[System], both: tuple[dict[str, Any], ...], sample: Sample | None, report: Progress
) -> list[_Side]:
    """Both on the same systems, so that their scores are paired."""
    labelled = OBJECTIVES[default_objective(systems)].needs_groups
    names = ("accuracy", "silhouette") if labelled else ("identifiability",)
    scorers = [Scorer(systems, name, both[0], results.cache(), sample=sample) for name in names]
    return [
        _Side(
            scorers[0].compare(settings, report),
            {s.name: Estimate.of(s, s.measure(settings, report).values) for s in scorers},
        )
        for settings in both
    ]


def _compared(current: Session, sides: list[_Side]) -> None:
    before, after = sides
    changed = changes(before.comparison.settings, after.comparison.settings)
    if not changed:
        st.markdown("Now change a setting or click a cell, and its result shows beside this one.")
    rows = [
        [SETTINGS[name].label, *(value or "none" for value in own), ""]
        if name in SETTINGS
        else ["Method", *(METHODS[method].title for method in own), ""]
        for name, own in changed.items()
    ]
    for name, old in before.scores.items():
        gap = (new := after.scores[name]) - old
        change = f"{gap}, p = {p_text(gap.p_value)}" if changed else ""
        rows.append([OBJECTIVES[name].title, str(old), str(new), change])
    columns = dict(zip(("What", *_SIDES, "Change"), zip(*rows, strict=True), strict=True))
    st.table(columns, border="horizontal", hide_index=True)
    st.caption("With 95% intervals and a paired test, which do not allow for what else you tried.")
    for column, label, side in zip(st.columns(2, gap="medium"), _SIDES, sides, strict=True):
        with column:
            st.markdown(f"**{label}**")
            figure = plot.heatmap(side.comparison, palette=charts.palette(current), height=340)
            figure.update_layout(margin={"l": 10}, yaxis={"showticklabels": False})
            charts.show(figure, f"{label.lower()}-distances", f"{label} distances")
            for reason in side.comparison.skipped[:1]:
                st.caption(markdown(f"{len(side.comparison.skipped):,} lost. {reason}"))
