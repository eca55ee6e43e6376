"""The `koopscope` command."""

import argparse
import io
import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module, metadata
from pathlib import Path

import koopcore
from koopcore.io import gather_sources
from koopui.paths import ALLOW_VARIABLE, APP_FOLDER, OPEN_VARIABLE, SHARED_VARIABLE

_COMMANDS = ("compare", "classify", "timeline", "sweep", "study", "record")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):  # a console's code page may lack a name's letters
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if words and words[0] in _COMMANDS:
            command = import_module(f"koopui.commands.{words[0]}")
            command.run(command.parser().parse_args(words[1:]))
        else:
            _serve(parser().parse_intermixed_args(words))
    except (koopcore.KoopscopeError, OSError) as error:
        print(f"koopscope: {error}", file=sys.stderr)
        for choice in getattr(error, "choices", ()):
            print(f"  {choice.label}: {_flags(choice.keywords)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nkoopscope: Stopped. Run it again to resume from the cache.", file=sys.stderr)
        return 130
    return 0


def _flags(keywords: Mapping[str, object]) -> str:
    """What to type for the answer to a question."""
    words = []
    for name, value in keywords.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] * value
        else:  # a value that starts with a dash would pass for a flag
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(words)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "koopscope",
        description="Open the dashboard, by default on this computer only.",
        epilog=f"To work without a browser, see: koopscope {{{','.join(_COMMANDS)}}} --help",
        allow_abbrev=False,
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders to load")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="let the Data page load from this folder, without an upload; can be repeated",
    )
    parser.add_argument(
        "--host",
        metavar="NAME",
        help="let others connect, under this name or address; there is no login, and no saving",
    )
    parser.add_argument(
        "--listen",
        metavar="ADDRESS",
        help="the address to listen on, if it is not that of --host; 127.0.0.1 behind a proxy",
    )
    parser.add_argument(
        "--port", type=int, metavar="N", help="by default 8501, or the next one free"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--version", action="version", version=_version())
    return parser


def _serve(arguments: argparse.Namespace) -> None:
    from streamlit.web import cli as streamlit

    from koopui import serving

    gather_sources(arguments.paths)  # a wrong path fails here, not in the browser
    paths = [str(Path(path).expanduser().absolute()) for path in arguments.paths]
    os.environ[OPEN_VARIABLE] = json.dumps(paths)
    for folder in arguments.allow:
        if not folder.expanduser().is_dir():
            raise koopcore.ReadError(f"{folder}: There is no such folder. Check --allow.")
    if allowed := [str(folder.expanduser().resolve()) for folder in arguments.allow]:
        os.environ[ALLOW_VARIABLE] = os.pathsep.join(allowed)
    options = ["--server.headless=true"] if arguments.no_browser else []
    options += serving.options(arguments.host, arguments.listen)
    if arguments.host or arguments.listen:
        os.environ.update({SHARED_VARIABLE: "1", "KOOPSCOPE_CACHE": "off"})
    if arguments.port is not None:
        options.append(f"--server.port={arguments.port}")
    serving.forgo_address_lookups()
    streamlit.main(["run", str(APP_FOLDER / "app.py"), *options], standalone_mode=False)


def _version() -> str:
    try:
        return metadata.version("koopscope")
    except metadata.PackageNotFoundError:
        return "not installed"


if __name__ == "__main__":
    sys.exit(main())
