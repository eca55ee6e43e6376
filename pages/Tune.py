"""Tune: sweep settings, see where the result is stable, and apply the ones that suit."""

from koopui import address, results, shell
from koopui.panels import history, naming, suggest, sweep

PARTS = {
    "Sweep": sweep.sweep,
    "Suggest settings": suggest.show,
    "Robustness": sweep.robustness,
    "History": history.show,
}

current = shell.start("Tune", "Tune")
results.require_systems(current)
naming.offer(current)
tabs = address.tabs("tune-tab", list(PARTS))
for tab, show in zip(tabs, PARTS.values(), strict=True):
    if tab.open:
        with tab:
            show(current)
