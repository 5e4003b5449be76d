import pytest

MANY = "timestamp,title,user,comment\n" + "".join(f"2031-03-04,Page {number},Ann,x\n" for number in range(300))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("soon,A,Ann,x", "timestamp 'soon'"),
        ("2031-03-04,A,Ann,x,y", "this row has 5"),
        ("2031-03-04,A", "this row has 2"),
        ('2031-03-04,"A" B,Ann,x', "quoted cell"),
    ],
)
def test_a_broken_row_is_counted_at_its_line_after_a_cell_of_two_lines(load, row, cause):
    [summary] = load(f'{MANY}2031-03-04,A,Ann,"x\ny"\n{row}\n2031-03-04,Z,Ann,x\n').inputs
    assert (summary.edits, summary.malformed) == (302, 1)
    assert summary.first_problem.startswith("line 304: ")
    assert cause in summary.first_problem


def test_a_quotation_mark_in_unquoted_tsv_is_text(load):
    edits = load('timestamp\ttitle\tuser\n1930348800\t"Heroes" (album)\tAnn\n1930348801\t12" single\tBo\n').edits
    assert edits["title"].to_list() == ['"Heroes" (album)', '12" single']


def test_namespaces_by_name_and_wikis_by_channel(load):
    edits = load("time,channel,namespace,page,user\n1930348800,#fr.wikipedia,Main,A,B\n1930348801,,Talk,A,B\n").edits
    assert edits.select("wiki", "namespace", "title").rows() == [("frwiki", 0, "A"), ("enwiki", 1, "Talk:A")]


def test_flattened_recent_changes(load):
    text = "type,timestamp,title,user,length.old,length.new\n"
    text += "edit,1930348800,A,B,10,7\nlog,,A,B,,\nnew,1930348801,C,B,,5\n"
    assert load(text).edits.select("title", "new", "delta").rows() == [("A", False, -3), ("C", True, 5)]
