import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from wikiquake.cli import app
from wikiquake.cli.detect import detect
from wikiquake.methods.registry import METHODS

CSV = "when,page name,user\n" + "".join(f"2031-03-04 10:0{n}:00,Velmora flood,Witness{n}\n" for n in range(8))
COLUMNS = ("--column", "timestamp=when", "--column", "title=page name")


def run(*arguments, **options):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False, **options)


@pytest.fixture
def edits(tmp_path):
    path = tmp_path / "edits.csv"
    path.write_text(CSV)
    return path


def test_detect_prints_the_story(edits):
    result = run("detect", edits, *COLUMNS)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "Velmora flood" in result.stdout


def test_detect_reads_a_pipe_and_takes_a_methods_parameters():
    command = [sys.executable, "-m", "wikiquake", "detect", "-", *COLUMNS, "--format", "jsonl"]
    output = subprocess.run(
        [*command, "--method", "spike", "--min-editors", "7"], input=CSV, text=True, capture_output=True
    )
    assert json.loads(output.stdout)["detected_at"] == "2031-03-04T10:06:00Z"


def test_a_file_output_has_a_manifest(edits, tmp_path):
    assert run("detect", edits, *COLUMNS, "-o", tmp_path / "events.jsonl").exit_code == 0
    manifest = json.loads((tmp_path / "events.jsonl.manifest.json").read_text())
    assert (manifest["inputs"][0]["name"], manifest["edits"]) == (str(edits), {"enwiki": {"2031-03-04": 8}})


def test_an_input_is_never_overwritten(edits):
    result = run("detect", edits.parent, *COLUMNS, "-o", edits)
    assert (result.exit_code, edits.read_text()) == (2, CSV)


@pytest.mark.parametrize("content", [b"", b"user\nAnn\n", b"\x1b[2Jtimestamp\n\xff\xfe\xfa\n"])
def test_bad_input_gets_one_message_naming_the_file(edits, content):
    edits.write_bytes(content)
    result = run("detect", edits)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert str(edits) in result.stderr
    assert "\x1b" not in result.stderr


def test_a_few_malformed_rows_are_reported(edits):
    edits.write_text(CSV + "".join(f"2031-03-04 11:00:00,Page {n},Ann\n" for n in range(200)) + "soon,Dam,Ann\n")
    result = run("detect", edits, *COLUMNS)
    assert result.exit_code == 0
    assert "skipped 1 malformed row" in result.stderr


def test_every_parameter_of_every_method_is_an_option():
    parameters = {field.name for method in METHODS.values() for field in fields(method)}
    assert parameters <= inspect.signature(detect).parameters.keys()


def test_help_shows_each_parameter_in_the_panel_of_the_methods_that_take_it():
    shown = {
        option.replace("-", "_"): panel.partition(":")[0]
        for panel in run("detect", "--help").stdout.split("\nOptions of ")[1:]
        for option in re.findall(r"^  --([\w-]+)", panel, re.MULTILINE)
    }
    takers = {}
    for name, method in METHODS.items():
        for field in fields(method):
            takers.setdefault(field.name, {})[name.partition("-")[0]] = None
    del takers["as_published"]
    panels = {"fused", "spike", "coedit", "coreference", "coburst", "coreference and coburst"}
    titles = {name: " and ".join(methods) for name, methods in takers.items()}
    assert shown == {name: title if title in panels else "several methods" for name, title in titles.items()}


def test_help_loads_no_heavy_library():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "wikiquake", "--help"], text=True, capture_output=True
    )
    assert "detect" in loaded.stdout
    assert not {"polars", "numpy", "rich"} & set(loaded.stderr.split())


def test_the_version_is_the_packages_and_heads_the_changelog():
    assert run("--version").stdout == f"wikiquake {version('wikiquake')}\n"
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert changelog.replace("\n## Unreleased\n", "").split("\n## ")[1].startswith(version("wikiquake"))


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is absent")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("de", "detect demo"), ("detect --as-p", "--as-published"), ("watch --method s", "spike")],
)
def test_bash_completes(typed, offered):
    script = f"""eval "$(_WIKIQUAKE_COMPLETE=source_bash wikiquake)"
        COMP_WORDS=(wikiquake {typed}) COMP_CWORD={len(typed.split())}
        _wikiquake_completion wikiquake; echo "${{COMPREPLY[@]}}" """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(["bash", "-c", script], env=os.environ | {"PATH": path}, text=True, capture_output=True)
    assert done.stdout.strip() == offered


@pytest.mark.parametrize("format", ["table", "jsonl"])
def test_demo_finds_stories_and_says_that_they_are_simulated(format):
    result = run("demo", "--format", format)
    assert "simulated" in result.output.lower()
    assert result.stdout.count("editors made") >= 8


def test_simulate_writes_what_detect_reads(tmp_path):
    assert run("simulate", "--edits", 5000, "--stories", 5, "-o", tmp_path / "wiki.csv").exit_code == 0
    planted = [
        line.split("\t")[0] for line in (tmp_path / "wiki.labels.tsv").read_text().splitlines() if "\tevent" in line
    ]
    top = json.loads(run("detect", tmp_path / "wiki.csv", "--format", "jsonl").stdout.splitlines()[0])
    assert top["title"] in planted
