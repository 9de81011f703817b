"""Reads the syntactic words and UPOS tags of a CoNLL-U file."""

from collections.abc import Collection
from pathlib import Path

from typoblind.config.errors import UserError, suggest
from typoblind.config.files import read_text
from typoblind.data.text import MAX_SENTENCE_WORDS, Row, Split


def read_conllu(path: Path, labels: Collection[str]) -> Split:
    # The `conllu` package is several times slower, and its errors name no line.
    split = Split(str(path))
    known = set(labels)
    words: list[str] = []
    tags: list[str] = []
    for number, line in enumerate([*read_text(path).split("\n"), ""], 1):
        if not line.strip():
            if words:
                split.rows.append(Row(words, tags))
                words, tags = [], []
            continue
        if line[0] == "#":
            continue
        columns = line.rstrip().split("\t")
        if len(columns) != 10:
            raise UserError(f"{path}:{number}: {len(columns)} columns; CoNLL-U needs 10, separated by tabs")
        index, form, _, tag = columns[:4]
        if "-" in index or "." in index:  # multiword ranges and empty nodes are not syntactic words
            continue
        if index != str(len(words) + 1):
            raise UserError(
                f"{path}:{number}: word {index!r} where word {len(words) + 1} should be; "
                "number each sentence from 1, with an empty line between sentences only"
            )
        if tag not in known:
            fix = "use the file with its labels" if tag == "_" else suggest(tag, labels)
            raise UserError(f"{path}:{number}: {tag!r} is not a label of this task; {fix}")
        if len(words) == MAX_SENTENCE_WORDS:
            raise UserError(f"{path}:{number}: a sentence of over {MAX_SENTENCE_WORDS:,} words; split it")
        words.append(form)
        tags.append(tag)
    if 2 * sum(row.texts.count("_") for row in split.rows) > sum(len(row.texts) for row in split.rows):
        raise UserError(f"{path}: most words are '_', so the text is hidden; choose another treebank")
    return split
