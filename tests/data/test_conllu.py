import pytest
from support import conllu

from typoblind.config.errors import UserError
from typoblind.config.tasks import TASKS, UPOS
from typoblind.data.conllu import read_conllu
from typoblind.data.labels import label_numbers
from typoblind.data.text import MAX_SENTENCE_WORDS

REST = "\t_" * 6
CLEAN = (
    f"# text = du\n1-2\tdu\t_\t_{REST}\n1\tde\t_\tADP{REST}\n2\tle\t_\tDET{REST}\n2.1\tva\t_\tVERB{REST}\n\n"
    f"1\t10 000\t_\tNUM{REST}\n2\t#\t_\tSYM{REST}\n3\t_\t_\tX{REST}\n4\ta\u2028b\t_\tX{REST}\n\n"
)
ROWS = [(["de", "le"], ["ADP", "DET"]), (["10 000", "#", "_", "a\u2028b"], ["NUM", "SYM", "X", "X"])]


def read(tmp_path, content):
    path = tmp_path / "x.conllu"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    split = read_conllu(path).checked(pairs=False)
    label_numbers(split, UPOS, TASKS["pos"])
    return split.rows


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        CLEAN.replace("\n\n", "\n \t\n\n"),
    ],
)
def test_syntactic_words_are_read_however_the_file_was_saved(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (conllu("a/NOUN b/NUON"), ":2: 'NUON' is not a label.*did you mean 'NOUN'"),
        (conllu("a/_ b/_"), ":1: no label"),
        (conllu("_/NOUN _/VERB ./PUNCT"), "text is hidden"),
        (CLEAN.replace("\t", " "), ":2: 1 columns"),
        (CLEAN.replace("\n\n", "\n"), ":6: word '1' where word 3"),
        (conllu("a/X é/X").encode("latin-1"), ":2: not UTF-8"),
        (conllu(" ".join(["a/X"] * (MAX_SENTENCE_WORDS + 1))), ":1: a sentence of over"),
    ],
    ids=range(7),
)
def test_bad_files_are_refused_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_links_are_counted_by_relation_tags_and_direction(tmp_path):
    words = [
        ("the", "DET", 2, "det"),
        ("dog", "NOUN", 3, "nsubj:pass"),
        ("ran", "VERB", 0, "root"),
        ("far", "ADV", 3, "advmod"),
    ]
    lines = (f"{n}\t{w}\t_\t{tag}\t_\t_\t{head}\t{link}\t_\t_\n" for n, (w, tag, head, link) in enumerate(words, 1))
    (tmp_path / "x.conllu").write_text("".join(lines))
    assert read_conllu(tmp_path / "x.conllu").links == {
        "det NOUN DET <": 1,
        "nsubj VERB NOUN <": 1,
        "advmod VERB ADV >": 1,
    }
