"""Evidence: whether the comparison can be trusted, and what lies behind it."""

import streamlit as st

from koopcore import Setting
from koopcore.evidence import RESAMPLES, SHUFFLING
from koopui import charts, results, shell, widgets
from koopui.panels import controls, group_evidence, label_evidence, naming
from koopui.panels.evidence import Evidence

MOST_GROUPED = 5  # values of a number; with more, its association says more than a test of groups

current = shell.start("Evidence", "Evidence")
comparison = results.comparison(current)
naming.offer(current)
results.comparison_notes(current, comparison)
body = st.container()


def expert(setting: Setting) -> int:
    key = f"evidence-{setting.name}"
    return int(widgets.field(setting, value=setting.default, key=key, persist_state="session"))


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
if page.numbers and (not testable or (by in page.numbers and page.levels[by] > MOST_GROUPED)):
    first = "Numbers"
if st.session_state.setdefault("evidence-by", by) != by:
    st.session_state["evidence-by"] = by
    if st.session_state.get("evidence-tab") in ("Group test", "Numbers"):
        st.session_state["evidence-tab"] = first
with body:
    tabs = st.tabs(list(panels), default=first, key="evidence-tab", on_change="rerun")
    for tab, show in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab:
                show(page)
