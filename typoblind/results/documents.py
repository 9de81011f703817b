"""Reads and writes the record's JSON files."""

import json
from typing import TypeVar

from typoblind.config.errors import UserError
from typoblind.results.places import Place
from typoblind.results.schema import FORMAT, Versioned

Document = TypeVar("Document", bound=Versioned)


def parse(place: Place, content: bytes, kind: type[Document]) -> Document:
    try:
        values = json.loads(content)
        if values["format"] > FORMAT:
            raise UserError(f"{place}: written by a later release (format {values['format']}); upgrade typoblind")
        return kind.model_validate(values)
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{place}: damaged; restore it, or delete it and run the sweep again") from None


def read(place: Place, kind: type[Document]) -> Document | None:
    content = place.read()
    return None if content is None else parse(place, content, kind)


def write(place: Place, document: Versioned) -> None:
    place.write(document.model_dump_json().encode())
