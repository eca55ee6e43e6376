"""The examples in the docs run, and the reference is complete."""

import ast
import inspect
import re
from pathlib import Path

import nbformat
import pytest
from networks_extra import library
from reference import coloured

import koopcore
from koopcore import METHODS, SETTINGS, evidence, plot, simulate, tuning
from koopcore.io import CORRECTIONS
from tools import make_docs

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", read("README.md") + read("docs/reference.md"))


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_examples_run(example, monkeypatch):
    if "torch" in example:
        library("torch")
    monkeypatch.chdir(ROOT)
    exec(example, {})


def test_the_notebook_runs_and_each_cell_shows_its_result(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    nbformat.validate(notebook := nbformat.read("example.ipynb", 4))
    names = {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        exec(re.sub(r"(?m)^(?!import)(?=.*\Z)", "shown = ", cell.source), names)
        assert "shown" not in names or names["shown"]._repr_html_()
    assert names["found"].frequencies.round().tolist() == [4, 11]


@pytest.mark.parametrize("page", make_docs.PAGES, ids=lambda page: page.stem)
def test_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text == make_docs.filled(text), "Run python -m tools.make_docs"


def test_every_name_is_documented():
    text = "".join(map(read, make_docs.PAGES))
    record = koopcore.sweep([coloured(0), coloured(1)], {"rank": [2]}).record
    simulated = [name for own in simulate.SIMULATORS.values() for name in own.settings]
    names = [*SETTINGS, *METHODS, *CORRECTIONS, *simulate.SIMULATORS, *tuning.OBJECTIVES]
    assert [name for name in (*names, *simulated, *record) if f"`{name}`" not in text] == []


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
    for module in (evidence, simulate, tuning, plot):
        for name in module.__all__:
            short = module.__name__.removeprefix("koopcore.")
            public[f"{short}.{name}"] = getattr(module, name)
            public.setdefault(name, getattr(module, name))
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
