"""Corpus files as users save them."""

import csv
import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet
from support import tsv, write_files

from typoblind.config.corpora import OwnCorpus
from typoblind.config.errors import UserError
from typoblind.config.tasks import TASKS
from typoblind.data.files import read_file
from typoblind.data.labels import label_numbers, settle_labels

PAIRS = [
    ('"So, he said', "It is 5' 3\" long", "neutral"),
    ('She said "no"', "x; y", "entailment"),
    ("a", 'b"', "contradiction"),
]
SENTENCES = [
    (["#", "New", "York", '"', ","], ["O", "B-LOC", "I-LOC", "O", "O"]),
    (["_", "\u200b", "1"], ["B-PER", "O", "O"]),
]
WORDS = [row for words, tags in SENTENCES for row in (*zip(words, tags, strict=True), ())]


def written(rows, separator, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_parquet(records):
    sink = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), sink)
    return sink.getvalue()


def read(tmp_path, name, content, task, among=None):
    task = TASKS[task] if isinstance(task, str) else OwnCorpus(hub="x", **task).task("mine")
    split = read_file(write_files(tmp_path, {name: content}) / name, task, among).checked(pairs=task.pairs)
    labels, _ = settle_labels(task, [split])
    names = dict(zip(split.labels, (labels[n] for n in label_numbers(split, labels, task)), strict=True))
    return [(row.texts, [names[label] for label in row.labels]) for row in split.rows], split


NAMED = [dict(zip(("premise", "hypothesis", "label"), row, strict=True)) for row in PAIRS]
PAIR_FILES = {
    "unquoted.tsv": tsv(PAIRS),
    "quoted.tsv": written(PAIRS, "\t"),
    "all-quoted.tsv": written([("Premise", "Hypothesis", "Label"), *PAIRS], "\t", quoting=csv.QUOTE_ALL),
    "windows.tsv": "\ufeff" + tsv(PAIRS).replace("\n", "\r\n\r\n"),
    "titled.tsv": "My dev set\n\n" + tsv(PAIRS) + "\t\t\n",
    "padded.tsv": tsv((*row, "") for row in PAIRS),
    "upper.tsv": tsv((a, b, label.upper()) for a, b, label in PAIRS),
    "mt.tsv": tsv([("premise", "hypo", "label"), *PAIRS]).replace("contradiction", "contradictory"),
    "ids.tsv": tsv((str(n), *row) for n, row in enumerate(PAIRS)),
    "multinli.txt": tsv(
        [
            ("gold_label", "sentence1_parse", "sentence1", "sentence2", "label1"),
            *((c, "(", a, b, "x") for a, b, c in PAIRS),
        ]
    ),
    "bare-semicolon.csv": written(PAIRS, ";"),
    "comma.csv": written(PAIRS, ","),
    "semicolon.csv": "Export, 2nd try;;\n"
    + written([("label", "sentence1", "sentence2"), *((c, a, b) for a, b, c in PAIRS)], ";"),
    "records.jsonl": lines(NAMED) + "\n",
    "records.parquet": as_parquet(NAMED),
}


@pytest.mark.parametrize("name", PAIR_FILES)
def test_pairs_read_the_same_however_they_were_saved(tmp_path, name):
    assert read(tmp_path, name, PAIR_FILES[name], "xnli")[0] == [([a, b], [label]) for a, b, label in PAIRS]


def test_commas_in_the_first_row_do_not_hide_the_separator(tmp_path):
    assert read(tmp_path, "x.csv", "a, b, c;d;0\ne;f;1\n", "pawsx")[0] == [
        (["a, b, c", "d"], ["0"]),
        (["e", "f"], ["1"]),
    ]


def test_a_quote_that_is_closed_rows_later_swallows_nothing(tmp_path):
    rows = [('"open', "a", "0"), ("middle", "b", "1"), ('close"', "c", "0")]
    assert [texts for texts, _ in read(tmp_path, "x.tsv", tsv(rows), "pawsx")[0]] == [list(row[:2]) for row in rows]


def test_rows_without_text_or_gold_label_are_dropped_and_counted(tmp_path):
    rows = [
        ("id", "sentence1", "sentence2", "label"),
        ("1", "NS", "NS", "1"),
        ("2", "a", "", "0"),
        ("3", "a", "b", "-"),
    ]
    found, split = read(tmp_path, "x.tsv", tsv([*rows, ("4", "NS is", "b", "1.0")]), "pawsx")
    assert (found, split.places, split.dropped) == ([(["NS is", "b"], ["1"])], [3], {"no text": 2, "no gold label": 1})


def test_xnli_as_released_holds_all_languages(tmp_path):
    rows = [(code, label, f"{code} {a}", b) for code in ("de", "en") for a, b, label in PAIRS]
    found, split = read(
        tmp_path, "x.tsv", tsv([("language", "gold_label", "sentence1", "sentence2"), *rows]), "xnli", "en"
    )
    assert (found, split.places) == ([([f"en {a}", b], [label]) for a, b, label in PAIRS], [0, 1, 2])


LISTED = [{"id": "0", "tokens": words, "ner_tags": tags} for words, tags in SENTENCES]
NUMBERED = [(str(n), w, t) for n, (words, tags) in enumerate(SENTENCES) for w, t in zip(words, tags, strict=True)]
TAGGED_FILES = {
    "xtreme.tsv": tsv(WORDS),
    "released": tsv(row and (f"en:{row[0]}", row[1]) for row in WORDS),
    "masakha.txt": tsv(WORDS).replace("\t", " "),
    "windows.txt": "\ufeff" + tsv(WORDS).replace("\t", "  ").replace("\n", " \r\n").rstrip(),
    "conll03.txt": "-DOCSTART- -X- -X- O\n\n"
    + tsv(row and (row[0], "NN", "I-NP", row[1]) for row in WORDS).replace("\t", " "),
    "indexed.conll": "# id = 1\n" + tsv(row and (str(n), *row) for n, row in enumerate(WORDS)),
    "excel.tsv": written([("Token", "Tag"), *(row or ("", "") for row in WORDS)], "\t"),
    "lower.tsv": tsv(row and (row[0], row[1].lower()) for row in WORDS),
    "words.csv": written(WORDS, ","),
    "ids.csv": written([("Sentence #", "Word", "Tag"), *NUMBERED], ";"),
    "sentences.csv": written([("tokens", "tags"), *((" ".join(w), " ".join(t)) for w, t in SENTENCES)], ","),
    "records.jsonl": lines(LISTED),
    "records.parquet": as_parquet(LISTED),
}


@pytest.mark.parametrize("name", TAGGED_FILES)
def test_tagged_words_read_the_same_however_they_were_saved(tmp_path, name):
    assert read(tmp_path, name, TAGGED_FILES[name], "ner")[0] == SENTENCES


def test_own_columns_and_numbered_labels(tmp_path):
    records = [{"w": ["a", "b"], "pos": [0, 0], "y": [1, 0]}]
    own = {"columns": ["w", "y"], "labels": ["O", "B-DATE"]}
    assert read(tmp_path, "x.jsonl", lines(records), own)[0] == [(["a", "b"], ["B-DATE", "O"])]
    assert read(tmp_path, "x.txt", "a N O\nb V O\n", {"columns": [1, 2]})[0] == [(["a", "b"], ["N", "V"])]


@pytest.mark.parametrize(
    ("name", "content", "task", "message"),
    [
        ("x.tsv", "New\nYork\n\nis\n", "ner", ":1: .*no labels; .*XTREME"),
        ("x.tsv", "a b\tc d\n", "xnli", ":1: .*no labels; .*XTREME"),
        ("x.tsv", "id\tsentence1\tsentence2\n1\ta\tb\n", "pawsx", ":1: no column 'label'"),
        ("x.tsv", "a\tO\nb\tO\n\n" * 20, "ner", ":1: every label is 'O', a placeholder"),
        ("x.tsv", "a\tO\nb\tB-DATE\n", "ner", ":2: 'B-DATE' is not a label"),
        ("x.tsv", "a\tO\nb\n", "ner", ":2: 1 cells"),
        ("x.tsv", "a\tO\nb\t\n", "ner", ":2: no label"),
        ("x.tsv", "Oslo B-LOC\na\tB-LOC\n", "ner", ":1: 1 column"),
        ("x.tsv", "a\tO\n\nb\tB-PER\n\n" * 10, "ner", "between sentences only"),
        ("x.tsv", "a\tb\tneutral\nc\td\t2\n", "xnli", ":2: '2' is not a label"),
        ("x.tsv", "a\tb\tc\tneutral\n", "xnli", ":1: 4 columns and no header"),
        ("x.tsv", "a\tb\t0\nc\td\te\t1\n", "pawsx", ":2: 4 cells"),
        ("x.tsv", "s1\ts2\ty\n" + "a\tb\t0\nc\td\t1\n" * 6, {"kind": "pair"}, ":1: .*may be a header"),
        ("x.tsv", f"a\t{'b' * 100_001}\t0\n", "pawsx", ":1: a text of over"),
        ("x.csv", 'a,b,0\n"c,d,1\n', "pawsx", ":2: .*quotes"),
        ("x.csv", "tokens,tags\n['a' 'b'],['O' 'O']\n", "ner", ":2: .*printed list"),
        ("x.csv", "word,pos,tag\na,N,O\n", {}, ":1: several columns"),
        ("x.txt", "a 0\nb 1\n", {}, "labels are numbers"),
        ("x.txt", "a B-X\nb MISC\n", {}, "'MISC' marks no span"),
        ("x.tsv", "é\tO\n".encode("utf-16"), "ner", ":1: not UTF-8"),
        ("x.tsv", "", "ner", ":1: no sentences"),
        ("x.jsonl", lines([{"tokens": ["a"], "tags": ["O", "O"]}]), "ner", ":1: 1 words and 2 labels"),
        ("x.jsonl", lines([{"tokens": "a b", "tags": "O O"}]), "ner", ":1: .*lists of words"),
        ("x.jsonl", lines(LISTED) + "{", "ner", ":3: not a JSON object"),
        ("x.parquet", "PAR1", "ner", "not a whole Parquet file"),
    ],
    ids=range(25),
)
def test_unclear_files_are_refused_with_line_and_cause(tmp_path, name, content, task, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content, task)
