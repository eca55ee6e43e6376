"""Where the dashboard's scripts and samples are, in a checkout and in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app" / "app.py").exists() else _PACKAGE.parent
SAMPLES = APP_FOLDER / "sample_data"
LOGO = _PACKAGE / "logo.svg"
ICON = _PACKAGE / "icon.svg"

OPEN_VARIABLE = "KOOPSCOPE_OPEN"
"""Carries the command's paths to the dashboard, as a JSON list."""

ALLOW_VARIABLE = "KOOPSCOPE_ALLOW"
"""The folders that a browser user may load from, separated as in PATH."""

SHARED_VARIABLE = "KOOPSCOPE_SHARED"
"""If set, the server is for others too, and keeps nothing on disk. --host and --listen set it."""

WORK_VARIABLE = "KOOPSCOPE_WORK"
"""The folder in which the owner's work is saved, or "off"."""
