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
from koopui.panels.evidence import Evidence, choose, covariates, independence, table
from koopui.text import markdown

_ONE_FACTOR = "(none)"
_MOST_CROSSED = 12  # values of a second factor


def test(page: Evidence) -> None:
    if not _has_groups(page):
        return
    tuned, options = page.tuned, page.shuffling | _model(page)

    def compute(refit: Refit) -> GroupTest:
        with st.spinner("Shuffling labels"):
            found = tuned.test(page.comparison, progress=refit.progress, **options)
            Finding.of(found)  # works out the spread and the pairs, which are kept with it
            return found

    if (found := page.result("test", (options, tuned), compute)) is None:
        return
    page.current.remember(found)
    st.markdown(markdown(found.sentence))
    with st.container():
        independence(page.current)
        results.notes([w for w in found.warnings if w != found.sentence and w.kind != "confound"])
        if suspects := _confounds(page):
            handled = (*found.matched, *found.covariates)
            for confound in (c for c in suspects.found if c.name not in handled):
                text = markdown(f"{confound.sentence} {confound.advice}")
                st.warning(text, icon=":material/warning:")
        if warning := _few_files(page):
            st.warning(warning, icon=":material/warning:")
    if len(found.terms) > 1:
        _terms(found)
    else:
        _one_label(page, found)
    with st.container(horizontal=True, gap="medium"):
        prompts.tab_link("Tune", "Robustness", "Does this hold at other settings?")
        prompts.tab_link("Ablation", "Methods side by side", "And with other methods?")


def _model(page: Evidence) -> dict[str, Any]:
    """The keywords for a second factor and for covariates, where there are labels to offer."""
    by = page.current.dataset.by
    if not (names := [name for name in page.levels if name not in (by, "subject")]):
        return {}
    left, right = st.columns(2, gap="medium")
    with right:
        factors = [name for name in names if page.levels[name] <= _MOST_CROSSED]
        second = choose("Second factor", [_ONE_FACTOR, *factors], 0, "second-factor")
    with left:
        others = covariates(page, [by, second], "group-covariates")
    return {"covariates": others} | ({} if second == _ONE_FACTOR else {"by": [by, second]})


def _terms(found: GroupTest) -> None:
    places = st.columns(len(found.terms), gap="medium")
    for number, (place, term) in enumerate(zip(places, found.terms.values(), strict=True)):
        with place:
            charts.show(plot.shuffles(term), f"term{number}", "The effect under shuffled labels")
            shuffled = term.covariates[0] if term.interaction else term.label
            st.caption(f"Grey is from shuffling {markdown(shuffled)}. {term.labelling.description}")
    table(found, ["R²"])


def _one_label(page: Evidence, found: GroupTest) -> None:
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
    rest = rest if spread or pairs else right
    with below:
        if spread:
            charts.show(plot.spreads(spread, page.palette), "spreads", "Each group's spread")
            st.caption(markdown(spread.sentence))
        elif found.covariates:
            st.caption("Spread is not compared, since the covariates would count as spread.")
        else:
            st.caption("Comparing the groups' spread needs two groups of three systems.")
    with rest:
        table(found, ["R²"])


def differences(page: Evidence) -> None:
    if not _has_groups(page):
        return
    first, second = page.groups[:2]
    if len(page.groups) > 2:
        left, right = st.columns(2, gap="medium")
        picked = [page.comparison.groups[row] for row in page.selected]
        usual = [group for group in dict.fromkeys([*picked, *page.groups]) if group is not None]
        with left:
            first = choose("First group", page.groups, page.groups.index(usual[0]), "differs-first")
        with right:
            others = [group for group in page.groups if group != first]
            place = others.index(next(group for group in usual if group != first))
            second = choose("Second group", others, place, "differs-second")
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
        suspects = _confounds(page)
        if suspects and (names := [c.name for c in suspects.found if c.is_label]):
            text = (
                f"The groups also differ in {' and '.join(names)}, which this does not allow for."
            )
            st.warning(markdown(text), icon=":material/warning:")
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
    if found.localised:
        charts.show(plot.channel_ratios(found, page.palette), "channels", "By channel")
        st.caption(
            "Each channel's power at that frequency, against the rest of its own spectrum. Only a "
            "coloured channel clearly differs by more than the typical one."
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
    for number, confound in enumerate(found.found):
        figure = plot.by_group(confound.means, confound.heading, page.palette, 240)
        charts.show(figure, f"confound{number}", f"{confound.heading} in each group")
        st.caption(markdown(confound.advice))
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
