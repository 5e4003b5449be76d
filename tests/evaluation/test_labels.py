import pytest
from planted import at

from wikiquake import Event, InputError, Page
from wikiquake.evaluation.labels import Figures, read_labels, score
from wikiquake.evaluation.news import NewsFigures, measure_news, score_news

LABELS = """title\tlabel\tstory\tcategory\tnews
A\tevent\tflood\tdisaster\tsudden
B\tevent\tflood\tdisaster\tsudden
C\tevent\tflood\tdisaster\tsudden
D\tevent\tvote\tpolitics\troutine
G\tevent\tdeath\tbiography\tsudden
H\tevent\tfire\tdisaster\tsudden
E\tno\t\t\t
F\thub\t\t\t
"""


def event(size, titles, **fields):
    pages = tuple(Page(wiki="enwiki", title=title, edits=1, editors=1) for title in titles)
    times = dict.fromkeys(("start", "end", "detected_at"), at(0))
    return Event(id=titles, method="fused", title=titles[0], score=size, pages=pages, **times, **fields)


def test_figures_match_a_count_by_hand(tmp_path):
    (tmp_path / "labels.tsv").write_text(LABELS)
    events = [
        event(9, "ABEZ", category="disaster", level="breaking"),
        event(8, "C"),
        event(7, "E", level="breaking"),
        event(6, "Z"),
        event(5, "F"),
        event(5, "G", level="tip"),
        event(4, "D", status="merged"),
    ]
    assert score([(events, read_labels(tmp_path / "labels.tsv"))]) == Figures(
        events=4,
        precision=0.5,
        stories=1,
        repeats=0.25,
        purity=0.5,
        completeness=0.5,
        unlabelled=0.2,
        recall=0.25,
        ap=0.25,
        category=0.5,
        breaking=2,
        breaking_wrong=1,
    )


def test_news_figures_match_a_count_by_hand(tmp_path):
    (path := tmp_path / "labels.tsv").write_text(LABELS)
    events = [
        event(9, "ABEZ", category="disaster", level="breaking"),
        event(8, "D", level="breaking"),
        event(7, "E", level="breaking"),
        event(6, "Z", level="breaking"),
        event(5, "F"),
        event(4, "H", status="merged"),
        *(event(1, titles, level="tip") for titles in ("GH", "E", "Z")),
    ]
    assert score_news([(events, read_labels(path))]) == NewsFigures(
        precision=0.667,
        stories=2,
        category=0.5,
        unjudged=0.2,
        sudden=0.333,
        sudden_tipped=0.667,
        tip_precision=0.5,
        breaking=3,
        breaking_worthy=0.333,
        pair_precision=0.333,
        pair_recall=0.333,
    )
    path.write_text(LABELS.replace("news", "why"))
    intervals = measure_news([(events, read_labels(path))]).intervals
    assert {name for name in intervals if not intervals[name]} == {"sudden", "sudden_tipped", "breaking_worthy"}


def test_lines_above_the_header_are_skipped_and_counted(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text('Our labels, "draft\n\nTitle;Label\nDam;event\n')
    assert read_labels(path)["Dam"].label == "event"
    path.write_text(path.read_text() + "River;perhaps\n")
    with pytest.raises(InputError, match="line 5"):
        read_labels(path)
