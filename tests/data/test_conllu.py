import pytest
from support import conllu

from typoblind.config.errors import UserError
from typoblind.config.tasks import UPOS
from typoblind.data.conllu import read_conllu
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
    return read_conllu(path, UPOS).rows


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
        (conllu("a/_ b/_"), ":1: .*with its labels"),
        (conllu("_/NOUN _/VERB ./PUNCT"), "text is hidden"),
        (CLEAN.replace("\t", " "), ":2: 1 columns"),
        (CLEAN.replace("\n\n", "\n"), ":6: word '1' where word 3"),
        (conllu("a/X é/X").encode("latin-1"), ":2: not UTF-8"),
        (conllu(" ".join(["a/X"] * (MAX_SENTENCE_WORDS + 1))), ":10001: a sentence of over"),
    ],
    ids=range(7),
)
def test_bad_files_are_refused_with_line_and_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)
