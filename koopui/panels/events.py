"""Cuts the recordings into epochs around their events."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from koopcore import KoopscopeError
from koopcore.io import channel_items, channel_list, epoch_spans, spans_text, usual_length
from koopcore.plot.style import shorten
from koopui import address, results, shell
from koopui.datasets import Dataset
from koopui.text import count, markdown

TAB = "Events"


def counts(dataset: Dataset) -> Counter[str]:
    return Counter(event.label for row in dataset.recordings for event in row.system.events)


def show(dataset: Dataset) -> None:
    if not (found := counts(dataset)):
        st.info(
            "These recordings have no events. They come from a file's annotations, a trigger "
            "channel, a column of markers, or a table `NAME_events.csv` with the columns onset and "
            "label, added together with the recording `NAME`. To crop, drag along the trace below."
        )
        return
    now = next((p.corrections for p in dataset.parts.values() if "events" in p.corrections), {})
    items = [own for item in channel_items(now.get("events", "")) for own in item.split(" + ")]
    form, systems = f"{id(dataset)}-{dataset.version}", [row.system for row in dataset.recordings]
    unit = "Seconds" if systems[0].rate else "Samples"
    row = st.container(horizontal=True, vertical_alignment="bottom")
    labels = row.multiselect(
        "Events",
        [label for label, _ in found.most_common()],
        [own for own in items if own in found] or [found.most_common(1)[0][0]],
        lambda label: f"{shorten(label)} ({found[label]:,})",
        key=f"events-{form}",
    )
    length = usual_length(systems, labels)
    try:
        starts, stops = zip(*epoch_spans(now["epochs"]).values(), strict=True)
        reach = (max(-min(starts), 0.0), max(*stops, 0.0))
    except (KeyError, KoopscopeError):
        reach = (length, length)
    before, after = (
        row.number_input(
            f"{unit} {side}",
            0.0,
            None,
            value,
            length / 2,
            "%g",
            f"{side}-{form}-{length}",
            width=150,
        )
        for side, value in zip(("before", "after"), reach, strict=True)
    )
    apart = row.toggle(
        "A system for each epoch",
        now.get("epochs_as") == "systems" if now else _too_few(dataset),
        f"apart-{form}",
        "With few subjects, only this allows a test. It then speaks for these recordings alone.",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Before against after",
            type="primary",
            disabled=not (labels and before and after),
            on_click=_before_and_after,
            args=(dataset, labels, before, after, apart),
        )
        st.button(
            "One event against another" if labels[1:] else "Keep the epochs",
            disabled=not (labels and before + after),
            on_click=_cut,
            args=(dataset, labels, {"": (-before, after)}, "event", apart),
        )
        if now:
            whole = dict.fromkeys(("events", "epochs", "epochs_as"), "")
            st.button(
                "Whole recordings", type="tertiary", on_click=_everywhere, args=(dataset, whole)
            )
            shell.link("Evidence", "Test them")
    if now:
        trials = sum(len(system.lengths) for system in dataset.systems)
        st.caption(
            f"Now {count(trials, 'epoch')} in {count(len(dataset.systems), 'system')}. An epoch "
            "that crosses an end of its recording, a gap or a missing value is dropped."
        )
        results.notes([line for own in dataset.readings.values() for line in own.warnings])


def offer(dataset: Dataset) -> None:
    """One press for the usual question, about the commonest event."""
    if not (found := counts(dataset)) or any(
        "events" in p.corrections for p in dataset.parts.values()
    ):
        return
    [(label, _)] = found.most_common(1)
    length = usual_length([row.system for row in dataset.recordings], [label])

    def cut() -> None:
        _before_and_after(dataset, [label], length, length, _too_few(dataset))
        address.open_tab("data-tab", TAB)

    st.button(
        f"Before against after “{markdown(shorten(label))}”",
        icon=":material/compare_arrows:",
        type="tertiary",
        on_click=cut,
    )


def _too_few(dataset: Dataset) -> bool:
    """Whether there are too few subjects for a test within them."""
    return len({row.system.subject or row.system.name for row in dataset.recordings}) < 6


def _before_and_after(
    dataset: Dataset, labels: Sequence[str], before: float, after: float, apart: bool
) -> None:
    spans = {"before": (-before, 0.0), "after": (0.0, after)}
    _cut(dataset, [" + ".join(labels)], spans, "period", apart)
    dataset.independent = apart  # the two take turns, so no change of session lies between them


def _cut(
    dataset: Dataset,
    items: Sequence[str],
    spans: dict[str, tuple[float, float]],
    by: str,
    apart: bool,
) -> None:
    cut = {"events": channel_list(items), "epochs": spans_text(spans)}
    _everywhere(dataset, cut | {"epochs_as": "systems" if apart else "trials"})
    address.group_by(dataset, by)
    dataset.independent = False


def _everywhere(dataset: Dataset, corrections: dict[str, str]) -> None:
    for key in [key for key, reading in dataset.readings.items() if reading.kind != "metadata"]:
        dataset.amend(key, corrections)
