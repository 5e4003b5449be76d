import json
import random
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from wikiquake import InputError
from wikiquake.cli import app
from wikiquake.evaluation.comparison import evaluate_labels
from wikiquake.evaluation.labels import Label, read_labels

LABELS = 'title\tlabel\tstory\tcategory\nAsh, Vale\tevent\tflood\tdisaster\n"Q" song\tno\t\t\n'


def lines(path, *leads, wiki="enwiki", **fields):
    events = ({"score": 1, "pages": [{"wiki": wiki, "title": lead}], **fields} for lead in leads)
    path.write_text("\n".join(map(json.dumps, events)))
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)])


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.tsv").write_text(LABELS)
    return tmp_path / "labels.tsv"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\r\n" + LABELS.replace("\n", "\r\n\t\t\t\r\n"),
        'Label;Title;Story;Category\nEVENT; ash,_Vale ;Flood;Disaster\nNo;"""Q"" song"',
        'title,label,story,category,why\n"Ash, Vale",event,flood,disaster,"two\nlines"\n"""Q"" song",no,,,',
        'title\tlabel\tstory\tcategory\n"Ash, Vale"\tevent\tflood\tdisaster\n"""Q"" song"\tno',
    ],
)
def test_labels_read_the_same_however_saved(labels, text):
    labels.write_bytes(text.encode())
    assert read_labels(labels) == {"Ash, Vale": Label("event", "flood", "disaster"), '"Q" song': Label("no", "", "")}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"title,label\n", "no labels"),
        (b"A,event\n", "must name the columns"),
        (b"title,label\nA,yes\n", "line 2: there is no label 'yes'"),
        (b"title,label,news\nA,event,big\n", "line 2: the news cannot be 'big'"),
        (b'title,label\n"A\tB",no\n', "line 2: .*control character"),
        (b"title,label\nA,no\na,event\n", "line 3: .*differently"),
        (b"title,label\nAsh, Vale,no\n", "line 2 is malformed"),
        (b'title,label\n"A,no\n', "malformed"),
        (LABELS.encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_labels(labels, content, cause):
    labels.write_bytes(content)
    with pytest.raises(InputError, match=f"labels.tsv: .*{cause}"):
        read_labels(labels)


def test_methods_stand_side_by_side_or_pool(labels, tmp_path):
    files = lines(tmp_path / "a", "Ash, Vale", "Z", method="x|y"), lines(tmp_path / "b", "Z", "Y", method="x|y")
    apart = evaluate_labels(files, labels).methods
    assert {name: each.figures.precision for name, each in apart.items()} == {"x|y (a)": 0.5, "x|y (b)": 0}
    pooled = json.loads(run(*files, "--labels", labels, "--labels", labels, "--format", "json").stdout)["labels"]["x|y"]
    assert (pooled["figures"]["precision"], pooled["figures"]["ap"]) == (0.25, 0.5)
    assert pooled["true_by_category"]["disaster"] == 1
    assert "precision              0.500 (0.10-0.91)  0.000 (0.00-0.66)" in run(*files, "--labels", labels).stdout
    assert r"| x\|y (a) | x\|y (b) |" in run(*files, "--labels", labels, "--format", "markdown").stdout


def test_mistakes_exit_with_the_fix(labels, tmp_path):
    events = lines(tmp_path / "a", "Ash, Vale", wiki="dewiki")
    for options, fix in [
        ([], "Give --labels"),
        (["--labels", labels] * 2, "one for each"),
        (["--labels", labels], "--wiki dewiki"),
        (["--portal", labels], "start and end"),
    ]:
        result = run(events, *options)
        assert (result.exit_code, fix in result.stderr) == (2, True)
    assert evaluate_labels(events, labels, wiki="dewiki").methods["a"].figures.precision == 1


def test_figures_match_the_reference_scorer(real_data, real_captures, tmp_path):
    chance, pairs, without_tips = random.Random(2), [], []
    for labels in (path.with_suffix("").with_suffix(".labels.tsv") for path in real_captures):
        titles = [line.split("\t")[0] for line in labels.read_text(encoding="utf-8").splitlines()]
        events = [
            {
                "score": chance.randint(1, 9),
                "pages": [{"wiki": chance.choice(["enwiki"] * 4 + ["dewiki"]), "title": title} for title in pages],
                "status": chance.choice(["ended", "merged", "retracted"]),
                "level": chance.choice(["breaking", "notable", "tip"]),
                "category": chance.choice(["sport", "politics", None]),
            }
            for pages in (chance.choices(titles, k=chance.randint(1, 30)) for _ in range(200))
        ]
        (path := tmp_path / labels.stem).write_text("\n".join(map(json.dumps, events)))
        confirmed = (json.dumps(event) for event in events if event["level"] != "tip")
        (no_tips := tmp_path / f"{labels.stem}.no-tips").write_text("\n".join(confirmed))
        pairs += [path, labels]
        without_tips += [no_tips, labels]

    def reference(scorer, files):
        return json.loads(subprocess.check_output([sys.executable, real_data.parent / "tools" / scorer, *files]))

    evaluation = evaluate_labels(pairs[::2], pairs[1::2])
    assert evaluation.methods["unnamed"].figures._asdict() == reference("score-events", without_tips)
    assert evaluation.news["unnamed"].figures._asdict() == reference("score-news", pairs)
