"""Puts figures on the page."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from koopcore.plot import Palette
from koopui.state import Session

_LAPTOP = 800  # pixels of height
_UNUSED = ["select2d", "lasso2d", "autoScale2d", "sendChartToCloud"]
_CONFIG: dict[str, Any] = {"displaylogo": False, "modeBarButtonsToRemove": _UNUSED}

# Streamlit reports no selection on a heatmap, and a layer of n² invisible points is slow to draw.
# So this turns a press and release at one place into a cell, through the axes' current ranges.
_CLICKS = """
export default function ({ data, setTriggerValue }) {
  let press = null
  const down = (event) => {
    const area = event.button === 0 && event.target.closest?.(`.st-key-${data} .nsewdrag`)
    press = area ? { area, x: event.clientX, y: event.clientY } : null
  }
  const up = (event) => {
    if (!press || Math.hypot(event.clientX - press.x, event.clientY - press.y) > 4) return
    const box = press.area.getBoundingClientRect()
    const { xaxis, yaxis } = press.area.closest(".js-plotly-plot").layout
    const cell = ([from, to], share) => Math.round(from + share * (to - from))
    const row = cell(yaxis.range, (box.bottom - press.y) / box.height)
    setTriggerValue("cell", [row, cell(xaxis.range, (press.x - box.left) / box.width)])
    press = null
  }
  document.addEventListener("pointerdown", down, true)
  document.addEventListener("pointerup", up, true)
  return () => {
    document.removeEventListener("pointerdown", down, true)
    document.removeEventListener("pointerup", up, true)
  }
}
"""

# Streamlit's own selection stays with one chart, and cannot be set from another.
_POINTS = """
export default function ({ data, setTriggerValue }) {
  const send = (window.koopscopePoints ??= {})
  send[data] = (rows) => setTriggerValue("rows", { rows })
  const attach = (event) => {
    const chart = event.target.closest?.(`.st-key-${data} .js-plotly-plot`)
    if (!chart?.on || chart._ev.koopscope) return
    chart._ev.koopscope = true
    const rows = (found) => (found?.points ?? []).map((own) => own.customdata)
    chart.on("plotly_click", (found) => send[data](rows(found).slice(0, 1)))
    chart.on("plotly_selected", (found) => found?.lassoPoints && send[data](rows(found)))
    chart.on("plotly_doubleclick", () => send[data]([]))
  }
  document.addEventListener("pointerdown", attach, true)
  return () => document.removeEventListener("pointerdown", attach, true)
}
"""


def palette(current: Session) -> Palette:
    dataset = current.dataset
    every = [row.system for row in dataset.rows] if dataset.by == "group" else dataset.systems
    return Palette(system.group for system in every)


def grown(height: int) -> str:
    """In CSS: this many pixels on a laptop, and up to half as many again in a taller window."""
    return f"clamp({height}px, 100vh - {_LAPTOP - height}px, {1.5 * height:.0f}px)"


def show(
    figure: go.Figure,
    key: str,
    alt: str,
    grow: bool = False,
    on_drag: Callable[[float, float], None] | None = None,
) -> None:
    """With `grow`, the figure takes up the spare height of a large screen.

    `on_drag` is called with the two ends of a drag along the horizontal axis.
    """
    st.session_state.setdefault("seen", {})[key] = alt, figure  # for the Export page
    if grow:
        size = f"min({grown(figure.layout.height)}, 100vw)"  # a phone has no width to match
        st.html(f"<style>.st-key-{key} {{height: {size} !important; flex: none}}</style>")
    image = {"format": "svg"} if st.session_state.get("save-svg") else {"scale": 3}
    config = _CONFIG | {"toImageButtonOptions": image | {"filename": key}}
    if figure.layout.dragmode == "lasso":
        config["modeBarButtonsToRemove"] = [own for own in _UNUSED if own != "lasso2d"]
    how: dict[str, Any] = {"height": "stretch" if grow else "content"}
    if on_drag:

        def dragged() -> None:
            for box in st.session_state[key]["selection"]["box"][-1:]:
                on_drag(min(box["x"]), max(box["x"]))

        figure.update_layout(dragmode="select", selectdirection="h")
        how |= {"on_select": dragged, "selection_mode": "box"}
    st.plotly_chart(figure, key=key, config=config, alt=alt, **how)


def on_cell_click(chart: str, callback: Callable[[int, int], None]) -> None:
    """Call `callback(row, column)` when a cell of the heatmap with the key `chart` is clicked."""
    key = f"{chart}-clicks"

    def clicked() -> None:
        if cell := st.session_state[key].get("cell"):
            callback(int(cell[0]), int(cell[1]))

    listener = st.components.v2.component("koopscope_cell_clicks", js=_CLICKS)
    listener(data=chart, key=key, on_cell_change=clicked, height=0)


def on_points(chart: str, callback: Callable[[list[int]], None]) -> None:
    """Call `callback` with the `customdata` of the points that are clicked or lassoed."""
    key = f"{chart}-points"

    def picked() -> None:
        if found := st.session_state[key].get("rows"):
            callback([row for row in dict.fromkeys(found["rows"]) if isinstance(row, int)])

    listener = st.components.v2.component("koopscope_points", js=_POINTS)
    listener(data=chart, key=key, on_rows_change=picked, height=0)
