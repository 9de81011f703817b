"""The kinds of value that a sweep file holds."""

from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from typoblind.config.errors import suggest
from typoblind.config.languages import language_code

SAMPLE = Path(__file__).parents[1] / "sample"
MAX_SEED = 999_999
"""Seeds above this are reserved for tuning, so that no reported run shares a seed with a search."""

Item = TypeVar("Item", bound=Hashable)


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    if not items:
        raise ValueError("the list is empty; give at least one item")
    return tuple(dict.fromkeys(items))


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number; write a number")
    return value


def resolve_path(value: Any, info: ValidationInfo) -> Any:
    """A path in a sweep file starts from the file's folder."""
    if value == "@sample":
        return SAMPLE
    if isinstance(value, str) and info.context:
        return (info.context["folder"] / Path(value).expanduser()).resolve()
    return value


Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Several = Annotated[tuple[Item, ...], BeforeValidator(listed), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Rate = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED), BeforeValidator(_number)]
Language = Annotated[str, AfterValidator(language_code)]
Location = Annotated[Path, BeforeValidator(resolve_path)]


class InnerKeyError(ValueError):
    """A mistake that a section finds under one of its keys."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        known = [str(field.validation_alias or name) for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                raise InnerKeyError(str(key), f"unknown key; {suggest(str(key), known)}")
        return {} if values is None else values
