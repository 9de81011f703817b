"""Reads the syntactic words, UPOS tags and links of a CoNLL-U file."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.reading import read_lines
from typoblind.data.text import Split


def read_conllu(path: Path) -> Split:
    split = Split(str(path))
    for lines, words in conllu_sentences(path):
        tags = [word[3] for word in words]
        split.add_sentence(lines, [word[1] for word in words], tags)
        heads = [int(word[6]) if word[6].isdecimal() else 0 for word in words]
        split.add_links(tags, heads, [word[7] for word in words])
    return split


def conllu_sentences(path: Path) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Each word's line and columns. The `conllu` package is several times slower, and its errors name no line."""
    lines: list[int] = []
    words: list[list[str]] = []
    for number, line in enumerate(itertools.chain(read_lines(path), [""]), 1):
        if not (line := line.rstrip()):
            if words:
                yield lines, words
                lines, words = [], []
            continue
        if line[0] == "#":
            continue
        columns = line.split("\t")
        if len(columns) != 10:
            raise UserError(f"{path}:{number}: {len(columns)} columns; CoNLL-U needs 10, separated by tabs")
        index = columns[0]
        if "-" in index or "." in index:  # multiword ranges and empty nodes are not syntactic words
            continue
        if index != str(len(words) + 1):
            raise UserError(
                f"{path}:{number}: word {index!r} where word {len(words) + 1} should be; "
                "number each sentence from 1, with an empty line between sentences only"
            )
        lines.append(number)
        words.append(columns)
