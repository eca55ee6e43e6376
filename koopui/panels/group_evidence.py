"""Evidence about groups: whether they differ, in what, and what else goes with them."""

from typing import Any

import streamlit as st

from koopcore import Finding, plot
from koopcore.evidence import (
    ALPHA,
    Confounds,
    Differences,
    GroupTest,
    Refit,
    confounds,
    what_differs,
)
from koopui import charts, results, shell
from koopui.panels import prompts
from koopui.panels.evidence import Evidence, choose, independence, table
from koopui.text import markdown


def test(page: Evidence) -> None:
    tuned = page.tuned

    def compute(refit: Refit) -> tuple[GroupTest, Finding]:
        with st.spinner("Shuffling labels"):
            found = tuned.test(page.comparison, progress=refit.progress, **page.shuffling)
            return found, Finding.of(found)

    if not _has_groups(page):
        return
    if (both := page.result("test", (page.shuffling, tuned), compute)) is None:
        return
    found, finding = both
    page.current.remember(finding)
    st.markdown(markdown(found.sentence))
    with st.container():
        independence(page.current)
        results.notes([warning for warning in found.warnings if warning != found.sentence])
        if suspects := _confounds(page):
            for confound in (c for c in suspects.found if c.name not in found.matched):
                text = markdown(f"{confound.sentence} {confound.advice}")
                st.warning(text, icon=":material/warning:")
        if warning := _few_files(page):
            st.warning(warning, icon=":material/warning:")
    pairs, spread = len(page.groups) > 2 and bool(found.contrasts), found.dispersion
    left, right = st.columns(2, gap="medium")
    with left:
        charts.show(plot.shuffles(found), "shuffles", "The effect under shuffled labels")
        tried = "every other labelling" if found.exact else f"{found.permutations:,} shuffles"
        st.caption(f"Grey is what chance gives, over {tried}. {found.labelling.description}")
    if pairs:
        with right:
            figure = plot.contrasts(found, page.palette)
            charts.show(figure, "contrasts", "The effect for each pair of groups")
            st.caption(f"{found.contrast_sentence} Each cell is R², and a star marks such a pair.")
    elif len(page.groups) > 2:
        left.caption(found.contrast_sentence)
    below, rest = st.columns([2, 3], gap="medium") if pairs else (right, st.container())
    with below:
        if spread:
            charts.show(plot.spreads(spread, page.palette), "spreads", "Each group's spread")
            st.caption(markdown(spread.sentence))
        else:
            st.caption("Comparing the groups' spread needs two groups of three systems.")
    with rest:
        table(finding, ["R²"])
    with st.container(horizontal=True, gap="medium"):
        prompts.tab_link("Tune", "Robustness", "Does this hold at other settings?")
        prompts.tab_link("Ablation", "Methods side by side", "And with other methods?")


def differences(page: Evidence) -> None:
    if not _has_groups(page):
        return
    first, second = page.groups[:2]
    if len(page.groups) > 2:
        left, right = st.columns(2, gap="medium")
        with left:
            first = choose("First group", page.groups, 0, "differs-first")
        with right:
            others = [group for group in page.groups if group != first]
            second = choose("Second group", others, 0, "differs-second")
    tuned = page.tuned

    def compute(refit: Refit) -> Differences:
        options: dict[str, Any] = dict(page.shuffling, progress=refit.progress)
        found = what_differs(page.comparison, first, second, **options)
        if tuned or len(page.groups) > 2:  # or trying pair after pair would find something
            return found.after_search(tuned.test(page.comparison, **options).p_value)
        return found

    found = page.result("differs", (first, second, page.shuffling, tuned), compute)
    if found is None:
        return
    page.current.remember(found)
    st.markdown(markdown(found.sentence))
    with st.container():
        independence(page.current)
        results.notes(found.warnings)
    if not any(cloud.size for cloud in found.clouds):
        return
    figure = plot.weight_by_frequency(found, page.palette)
    if found.by_power:
        charts.show(figure, "frequencies", "Both groups' mean power spectra")
        st.caption("Shading marks the table's rows. The method may see more than these spectra.")
    else:
        left, right = st.columns(2, gap="medium")
        with left:
            charts.show(plot.mode_clouds(found, page.palette), "clouds", "Both groups' modes")
            st.caption("Each point is one system's mode, sized by weight. Numbers match the table.")
        with right:
            charts.show(figure, "frequencies", "Both groups' weight by frequency")
            st.caption(
                "A numbered bar holds all the weight of that row. Weights sum to 1, so a mode that "
                "one group gains takes weight from its others."
            )
    if found.modes:
        table(found, ["Its weight", "The other's", "Share of distance"], numbered=True)
        st.caption(
            f"Each p allows for the search over all frequencies and decay rates; a row above "
            f"{ALPHA} is only a lead. The share is the part of the distance between the two "
            "average spectra that starts or ends there."
        )


def confounding(page: Evidence) -> None:
    if not _has_groups(page) or (found := _confounds(page)) is None:
        return
    st.markdown(markdown(found.sentence))
    for confound in found.found:
        figure = plot.by_group(confound.means, confound.name.capitalize(), page.palette, 240)
        charts.show(figure, f"confound-{confound.name}", f"Mean {confound.name} in each group")
        st.caption(confound.advice)
    table(found)
    st.caption("Means in each group. Lengths are in samples and rates in Hz, as recorded.")


def _few_files(page: Evidence) -> str | None:
    """Systems that share a file may well share a subject, which no label says."""
    rows = [row for row in page.current.dataset.rows if row.use and row.system.group]
    if any(row.system.subject or not row.part.source for row in rows):
        return None
    files = {row.part for row in rows}
    if len({(row.part, row.system.group) for row in rows}) == len(files) < len(rows):
        return (
            f"These {len(rows):,} systems come from {len(files):,} files, each in one group, so "
            "the test speaks for these files only. To speak for other people or models, set a "
            "subject for each file on the Data page."
        )
    return None


def _confounds(page: Evidence) -> Confounds | None:
    rows = range(len(page.comparison.names))
    found = page.result("confounds", (), lambda refit: confounds(map(refit.system, rows)))
    if found:
        page.current.remember(found)
    return found


def _has_groups(page: Evidence) -> bool:
    if len(page.groups) < 2:
        st.info("This needs systems in at least two groups.", icon=":material/info:")
        shell.link("Data", "Set groups and subjects")
    return len(page.groups) >= 2
