import re

import pytest

from typoblind.config.errors import UserError
from typoblind.config.tasks import TASKS
from typoblind.data.annotate import annotate

REST = "\t_" * 6


def labelled(tmp_path, name, text, task):
    (path := tmp_path / name).write_bytes(text.encode())
    task = TASKS[task]

    def label(items):
        return (["+".join(texts).upper()] if task.pairs else [word.upper() for word in texts] for texts in items)

    return "".join(annotate(path, task, label))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("name", "task", "text"),
    [  # what «stands so» is added, and what ⟦stands so⟧ is replaced
        (
            "a.conllu",
            "pos",
            f"# x\n1-2\tab\t_\t_{REST}\n1\ta\t_\t⟦_⟧«A»{REST}\n2\tb\t_\t⟦X⟧«B»{REST}\n2.1\tc\t_\tX{REST}\n\n\n",
        ),
        ("a.CONLLU", "ner", f"1\ta\t_\tX{REST[:-1]}SpaceAfter=No«|NER=A»\n\n1\tb\t_\tX{REST[:-1]}⟦_⟧«NER=B»"),
        ("a.txt", "pos", "a b«\tA B»\n\nword«\tWORD»\n"),
        ("a.txt", "pos", "a«\tA»\nword«\tWORD»\n\n#«\t#»\n"),
        ("a.txt", "ner", "-DOCSTART- O\n\na B-PER« A»\nb O« B»\n"),
        ("a.tsv", "ner", "a\tO«\tA»\nform\tO«\tFORM»\n\nc\tO«\tC»\n"),
        ("a.csv", "pos", 'My words\nsentence_id;Word«;predicted»\n1;a«;A»\n;\n2;";"«;";"»\n2;=b«;\'=B»\n'),
        ("a.jsonl", "pos", '{"tokens": ["a", "é"]«, "predicted": ["A", "É"]»}\n\n'),
        ("a.jsonl", "xnli", '{"premise": "a", "hypothesis": "b"«, "predicted": "A+B"»}'),
        ("a.tsv", "xnli", "A title\na\tb\tneutral«\tA+B»\n\nc\td\tneutral«\tC+D»\n"),
        ("a.tsv", "pawsx", "id\tSentence1\tsentence2«\tpredicted»\n7\ta\tb«\tA+B»\n"),
        ("a.csv", "xnli", 'note,premise,hypothesis«,predicted»\n"x\ny",a,b«,A+B»\n"z\n",c,d«,C+D»'),
    ],
)
def test_only_the_labels_change(tmp_path, name, task, text, mark, end):
    def side(kept, dropped):
        return mark + re.sub(f"{dropped[0]}.*?{dropped[1]}|[{kept}]", "", text).replace("\n", end)

    assert labelled(tmp_path, name, side("⟦⟧", "«»"), task) == side("«»", "⟦⟧")


@pytest.mark.parametrize(
    ("name", "task", "text", "message"),
    [
        ("a.conllu", "pos", "1\ta\n", "a.conllu:1: 2 columns"),
        ("a.txt", "pos", "\n", "no words"),
        ("a.csv", "xnli", "a,b\n", "no header names the two texts"),
        ("a.tsv", "xnli", "a\tb\nc\n", "a.tsv:2: 1 cells"),
        ("a.jsonl", "pos", '{"tokens": ["a"]}\n{"tokens": "a b"}\n', "a.jsonl:2: should hold a list of words"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, task, text, message):
    with pytest.raises(UserError, match=message):
        labelled(tmp_path, name, text, task)
