"""Compare: the distances between all systems, and what lies behind them."""

import numpy as np
import streamlit as st

from koopcore import plot
from koopcore.analysis import leaf_order, silhouettes, tree
from koopcore.export import distances_csv, encoded
from koopui import address, charts, results, shell
from koopui.panels import classify, naming, pair, summary

NEEDS_GROUPS = "This needs two groups, one of them with two systems. Set them on the Data page."

current = shell.start("Compare", "Compare")
result = results.comparison(current)
palette = charts.palette(current)
naming.offer(current)
st.markdown(summary.verdict(result, current.dataset.by))


def switch(label: str, options: list[str]) -> str:
    name = f"compare-{label.lower().partition(' ')[0]}"
    bound = address.bound(name, options[0], options)
    return str(
        st.segmented_control(label, options, required=True, label_visibility="collapsed", **bound)
    )


left, right = st.columns(2, gap="medium")
with left:
    if switch("Heatmap order", ["By group", "Clustered"]) == "Clustered":
        order = leaf_order(tree(result.distances)).tolist()
    else:
        order = palette.order(result.groups)
    summary.heatmap(current, result, order)
with right:
    dimensions = 3 if switch("Map dimensions", ["2-D map", "3-D map"]) == "3-D map" else 2
    summary.scatter_map(current, result, dimensions)
results.comparison_notes(current, result)

apart = " Pairs from one subject are left out." * (len(set(result.subjects) - {None}) > 1)
titles = ["Pair", "Dendrogram", "Within and between", "Silhouette", "Classify"]
tabs = address.tabs("compare-tab", titles)
one_pair, dendrogram, spread, silhouette, library = tabs
if one_pair.open:
    with one_pair:
        pair.show(current, result, palette)
elif dendrogram.open:
    with dendrogram:
        figure = plot.dendrogram(result, palette=palette)
        charts.show(figure, "dendrogram", "Tree of systems by distance")
        st.caption("Systems that join low in the tree are alike (average linkage).")
elif library.open:
    with library:
        classify.show(current, result, palette)
elif (scores := silhouettes(result.distances, result.groups, result.subjects)) is None:
    (spread if spread.open else silhouette).info(NEEDS_GROUPS)
elif spread.open:
    with spread:
        figure = plot.within_between(result, palette=palette)
        charts.show(figure, "spread", "Distances within and between groups")
        st.caption(
            "A group stands apart if its own distances (colour) lie below those to the other "
            "groups (grey). Boxes span the middle half, and whiskers the whole range." + apart
        )
else:
    with silhouette:
        charts.show(plot.silhouette(result, scores, palette), "silhouette", "Silhouettes")
        st.caption(
            f"The mean silhouette is **{np.nanmean(scores):.2f}**. Near 1, a system is far closer "
            "to its own group than to the next; below 0, it is closer to another group." + apart
        )

st.download_button(
    "Distances as CSV",
    lambda: encoded(distances_csv(result)),
    "distances.csv",
    "text/csv",
    icon=":material/download:",
    on_click="ignore",
)
