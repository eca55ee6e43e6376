"""Evidence: whether the comparison can be trusted, and what lies behind it."""

import streamlit as st

from koopcore import Setting, is_graded
from koopcore.evidence import RESAMPLES, SHUFFLING
from koopui import address, charts, results, shell, widgets
from koopui.panels import controls, group_evidence, label_evidence, naming
from koopui.panels.evidence import Evidence

current = shell.start("Evidence", "Evidence")
comparison = results.comparison(current)
naming.offer(current)
results.comparison_notes(current, comparison)
body = st.container()


def expert(setting: Setting) -> int:
    stops = range(int(setting.low or 0), int(setting.high or 0) + 1)
    bound = address.bound(f"evidence-{setting.name}", setting.default, stops)
    return int(widgets.field(setting, **bound))


with st.expander("Shuffles, resamples and seed"), st.container(horizontal=True):
    permutations, resamples, seed = map(
        expert, (SHUFFLING["permutations"], RESAMPLES, SHUFFLING["seed"])
    )
st.caption("Each result that you have opened goes into the report, until data or settings change.")

page = Evidence(current, comparison, charts.palette(current), permutations, seed)
panels = {
    "Group test": group_evidence.test,
    "What differs": group_evidence.differences,
    "Numbers": label_evidence.numbers,
    "Two labels": label_evidence.two_labels,
    "Noise floor": lambda page: controls.floor(page, resamples),
    "Surrogates": controls.surrogates,
    "Confounds": group_evidence.confounding,
    "Self-check": controls.copies,
}
testable = 2 <= len(page.groups) < sum(group is not None for group in comparison.groups)
first = "Group test" if testable else "Noise floor" if page.quick else "Self-check"
by = current.dataset.by
if page.numbers and (not testable or (by in page.numbers and is_graded(comparison.labels[by]))):
    first = "Numbers"
changed = st.session_state.setdefault("evidence-by", by) != by
st.session_state["evidence-by"] = by
if changed and st.session_state.get("evidence-tab") in ("Group test", "Numbers"):
    address.open_tab("evidence-tab", first)
with body:
    tabs = address.tabs("evidence-tab", list(panels), first)
    for tab, show in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                show(page)
