"""The examples in the docs run, and the reference is complete."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import koopcore
from koopcore import METHODS, SETTINGS, evidence, simulate, tuning
from koopcore.io import CORRECTIONS

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["README.md", "docs/reference.md", "docs/export.md"])
def test_examples_run(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", read(name), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize(
    ("page", "names"),
    [("reference", SETTINGS), ("method", METHODS), ("formats", CORRECTIONS)],
)
def test_every_name_is_documented(page, names):
    text = read(f"docs/{page}.md") + (read("docs/tables.md") if page == "formats" else "")
    assert [name for name in names if not re.search(rf"`{name}[`(.]", text)] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("[ds]*/*.md")], ids=lambda p: p.stem
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def documented_calls():
    """Each `name(arguments)` in the manual's prose, with the public function that it names."""
    public = {name: getattr(koopcore, name) for name in koopcore.__all__}
    for module in (evidence, simulate, tuning):
        for name in module.__all__:
            short = module.__name__.removeprefix("koopcore.")
            public[name] = public[f"{short}.{name}"] = getattr(module, name)
    for page in sorted(ROOT.glob("docs/*.md")):
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for name, arguments in re.findall(r"`(?:koopcore\.)?([\w.]+)\(([^`]*)\)`", prose):
            if name in public:
                yield pytest.param(public[name], arguments, id=f"{page.stem}-{name}")


@pytest.mark.parametrize(("function", "arguments"), list(documented_calls()))
def test_documented_signatures_are_the_codes(function, arguments):
    parameters = inspect.signature(function).parameters
    call = ast.parse(f"f({re.sub(r'[*],', '', arguments)})", mode="eval").body
    by_position = [given.id for given in call.args if isinstance(given, ast.Name)]
    assert by_position == list(parameters)[: len(by_position)]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for given in call.keywords:
        if given.arg is None:
            assert takes_any
        elif given.arg not in parameters:
            assert takes_any
            assert given.arg in {*SETTINGS, *CORRECTIONS}
        elif isinstance(given.value, ast.Constant) and given.value.value is not ...:
            assert parameters[given.arg].default == given.value.value, given.arg
