import gc
import os
import pkgutil
import re
import threading
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
from importlib import import_module

import pytest
from doc_examples import PAGES, ROOT, blocks, examples
from doc_stand_ins import StandIns, only_loopback  # noqa: F401
from mediawiki import running
from typer.main import get_command
from typer.testing import CliRunner

import wikiquake
from wikiquake.cli import app
from wikiquake.live.watcher import Watcher
from wikiquake.methods.registry import METHODS

COMMANDS = get_command(app).commands


def by_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def own_mediawiki(tmp_path_factory):
    """Started when first called. Not the shared one, because the examples backdate edits."""
    with ExitStack() as resources:
        yield cache(lambda: resources.enter_context(running(tmp_path_factory.mktemp("mediawiki"))))


@pytest.fixture
def prompt_ctrl_c(monkeypatch):
    """`serve` stops once it listens, and `watch` once it has read some edits."""
    run, thresholds = Watcher.run, gc.get_threshold()

    def run_briefly(watcher, feed, stop, after_batch):
        run(watcher, feed, stop, lambda closed: (after_batch(closed), closed and stop.set()))

    monkeypatch.setattr(Watcher, "run", run_briefly)
    for command in ("serve", "watch"):
        monkeypatch.setattr(import_module(f"wikiquake.cli.{command}"), "stop_on_signals", threading.Event)
    monkeypatch.setattr(import_module("wikiquake.cli.serve"), "wait_for", lambda stop: None)
    # `watch` tunes its process.
    monkeypatch.setenv("_RJEM_MALLOC_CONF", os.environ.get("_RJEM_MALLOC_CONF", ""))
    yield
    gc.set_threshold(*thresholds)


@by_page([page for page in PAGES if examples(page)])
@pytest.mark.usefixtures("only_loopback", "prompt_ctrl_c")
def test_examples_run_in_their_order(page, tmp_path, monkeypatch, own_mediawiki):
    monkeypatch.chdir(tmp_path)
    variables = {}
    with ExitStack() as resources:
        stand_ins = StandIns(resources, monkeypatch, own_mediawiki)
        for example in examples(page):
            if example.language == "python":
                exec(stand_ins.prepare(example.text), variables)
            elif example.language != "ini":
                arguments = replace(example, text=stand_ins.prepare(example.text)).arguments
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, f"wikiquake {example.text}\n{result.output}"


def test_the_service_and_its_settings_are_understood(tmp_path):
    """They name system folders, so they are parsed rather than run."""
    page = ROOT / "docs" / "watching.md"
    (tmp_path / "watch.toml").write_text(dict(blocks(page))["toml"], encoding="utf-8")
    (service,) = (example for example in examples(page) if example.language == "ini")
    name, *arguments = (word.replace("%d", str(tmp_path)) for word in service.arguments)
    assert list(COMMANDS[name].make_context(name, arguments).params["wiki"]) == ["enwiki", "dewiki"]


def test_every_command_and_public_name_is_documented():
    assert [name for name in COMMANDS if f"`wikiquake {name}" not in read("docs/reference.md")] == []
    functions = [name for name in wikiquake.__all__ if name[0].islower()]
    assert [name for name in functions if f"`{name}(" not in read("docs/reference.md")] == []


def test_every_parameter_of_every_method_is_documented():
    listed = read("docs/reference.md").partition("## Parameters of the methods")[2].partition("\n#")[0]
    parameters = {name for method in METHODS.values() for name in asdict(method())} - {"as_published"}
    assert parameters - set(re.findall(r"`(\w+)`", listed)) == set()


def test_the_source_points_to_pages_that_exist():
    files = [path for folder in ("src", "scripts", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    pointers = {name for path in [*files, ".importlinter"] for name in re.findall(r"\bdocs/[\w-]+\.md", read(path))}
    assert pointers
    assert [name for name in pointers if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in read("README.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@by_page(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_named_code_exists():
    names = re.findall(r"`([a-z_.]+:[\w.]+)`", read("docs/reference.md") + read("docs/contributing.md"))
    names = set(names) - {"module:object", "slack:URL", "discord:URL", "json:URL"}
    assert len(names) > 20
    assert all(pkgutil.resolve_name(f"wikiquake.{name}") for name in names)
    layers = read("docs/contributing.md").partition("## Layers")[2].partition("\n## ")[0]
    modules = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|[^|]+", layers, re.MULTILINE)))
    assert {*modules, "__main__"} == {module.name for module in pkgutil.iter_modules(wikiquake.__path__)}


def test_the_listed_corrections_are_what_as_published_switches_off():
    switched = set()
    for method in (method for name, method in METHODS.items() if name != "fused"):
        switched |= {name for name, _ in asdict(method()).items() - asdict(method(as_published=True)).items()}
    corrections = "".join(part.partition("\n#")[0] for part in read("docs/papers.md").split("### Corrections")[1:])
    first_cells = re.findall(r"^\| ((?:`\w+`,? )+)\|", corrections, re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(first_cells))) == switched - {"as_published"}
