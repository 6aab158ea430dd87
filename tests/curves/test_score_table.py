import pytest

from voc_eval import InputError
from voc_eval.curves.score_table import read_score_table


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "scores.csv").write_bytes(text.encode(encoding))
        table = read_score_table(tmp_path / "scores.csv", **options)
        return table.score.tolist(), table.label.tolist()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "score,label\n0.9,1\n-0.25,0\n",
        "score,label\r\n9e-1,1.0\r\n\r\n-.25,-1\r\n",
        "Run 7\n\nLabel;Score\nTRUE;0,9\nFALSE;-0,25\n;\n",
        ",id,y_true,y_score\n0,a,yes,0.9\n1,b,no,-0.25\n",
        'confidence\tlabel\n"0.9"\tpositive\n\u22120.25\tnegative',
        "0.9 1\n-0.25 0\n",
        "1,0.9\n0,-0.25\n",
        '"score","label"\n"1",0.9,1\n"2",-0.25,0\n',  # R's write.table, with its row names
        "score label\n1 0.9 1\n2 -0.25 0\n",
    ],
)
def test_tables_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == ([0.9, -0.25], [True, False])


def test_a_named_positive_makes_every_other_label_negative(read):
    assert read("score,label\n3,Spam\n2,ham\n1,none\n", positive="spam")[1] == [True, False, False]
    assert read("score,label\n3,1\n2,0.0\n1,-1\n", positive="0")[1] == [False, True, False]
    with pytest.raises(InputError, match=r"no label is 'cat'\. The labels are 'spam, ham'"):
        read("score,label\n3,spam\n2,ham\n", positive="cat")


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "NULL", "#N/A", "<NA>"])
def test_a_missing_label_is_not_taken_for_a_negative_one(read, missing):
    with pytest.raises(InputError, match=r"line 3: the label is .*Label the row"):
        read(f"score,label\n3,spam\n2,{missing}\n1,ham\n", positive="spam")
    assert read("score,label\n3,NA\n2,EU\n", positive="NA")[1] == [True, False]


def test_a_choice_between_columns_is_named(tmp_path):
    def warnings(header):
        (tmp_path / "scores.csv").write_text(f"{header}\n1,0.9,1,0\n")
        return [(n.kind, n.examples) for n in read_score_table(tmp_path / "scores.csv").warnings]

    assert warnings("label,y_proba,y_true,y_pred") == [
        ("several-columns", ("'y_proba', not 'y_pred'", "'label', not 'y_true'"))
    ]
    assert warnings("label,score,class,id") == []
    assert warnings("label,score,id,gt") == [("several-columns", ("'label', not 'gt'",))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("score,label\n0.9,1\nnan,0\n", "line 3: the score is NaN"),
        ("score,label\n0.9,1\n,0\n", "line 3: 'score' is empty"),
        ("score,label\n0.9,1\n0.8\n", "line 3: the label is empty"),
        ("score,label\n0.9,1\n0.8,2\n", "line 3: the label is '2'.*--positive"),
        ("score,label\n0.9,1\n0.8,None\n", "line 3: the label is 'None'"),
        ("score,label\n0.9,-1\n0.8,0\n", "line 3: the labels contain both 0 and -1"),
        ("score,label\n0,9,1\n0,85,0\n", "line 2: the row has 3 cells"),
        ("score,label\n0,9,1\n", "line 2: the row has 3 cells"),
        ("score,label\n1,9,1\n2,85,0\n3,5,1\n", "line 2: the row has 3 cells"),
        ("label,score\n1,0,9\n0,1,5\n", "line 2: the row has 3 cells"),
        ("score,label\n1,234.5,1\n2,000.5,0\n", "line 2: the row has 3 cells"),
        ('id,score,label\n"1",0,9,1\n"2",0,85,0\n', "line 2: the row has 4 cells"),
        ("score,label\n1_0,1\n", "line 2: 'score' is '1_0'"),
        ("score,kind\n0.9,1\n", "has no label column"),
        ("score,score,label\n0.9,0.1,1\n", "several score columns"),
        ("1,0\n0,1\n", "the table has no header"),
        ("score,label\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_bad_tables_are_refused_with_their_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_predicted_labels_are_neither_ranked_by_nor_taken_for_the_truth(read, tmp_path):
    rows = "\n1,1,.1,.9\n0,1,.4,.6\n1,0,.55,.45\n"
    with pytest.raises(InputError, match=r"'y_pred' contains predicted labels.*`score`"):
        read(f"y_true,y_pred,prob_0,prob_1{rows}")
    assert read(f"y_true,y_pred,prob_0,score{rows}") == ([0.9, 0.6, 0.45], [True, False, True])
    with pytest.raises(InputError, match=r"line 3: the columns 'Label' and 'target'.*`predicted`"):
        read(f"target,Label,other,Score{rows}")
    assert read(f"target,predicted,other,Score{rows}")[1] == [True, False, True]
    read("y_true,y_pred\n1,1\n0,1\n1,0\n")
    assert read_score_table(tmp_path / "scores.csv").warnings[0].kind == "hard-scores"


def test_the_positive_label_that_is_offered_is_in_the_table(read):
    with pytest.raises(InputError, match=r"--positive 0\."):
        read("label,score\n0,.9\n-1,.2\n")
    assert read("label,score\n0,.9\n-1,.2\n", positive="0")[1] == [True, False]
