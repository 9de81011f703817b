"""The settings of λ, and of searches for it and for other numbers."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from typoblind.config.conditions import PAPER_MODES, Condition, group_name
from typoblind.config.section import Count, InnerKeyError, Lower, Rate, Section, Several

Rule = Literal["fooled", "score"]


def _bounds(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("give the lowest and the highest value, such as [0.01, 10]")
    return value


class Range(Section):
    search: Annotated[tuple[Rate, Rate], BeforeValidator(_bounds)]
    """The lowest and the highest value. The scale is logarithmic unless the lowest is 0."""
    trials: Annotated[Count, Field(le=1000)] = 8
    """Values to try. Raising it extends the search."""
    seeds: Annotated[Count, Field(le=100)] = 1
    """Runs that a trial averages."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.search[0] >= self.search[1]:
            raise InnerKeyError("search", "the first value must be below the second; write [lowest, highest]")
        return self


class StrengthSearch(Range):
    rule: Annotated[Rule | None, Lower] = None
    """`fooled` or `score`; `null` is `fooled` for `blind` and `score` for `predict`."""
    groups: Several[Annotated[str, AfterValidator(group_name)]] | None = None
    """The groups to search; `null` takes all. The others get the largest of these groups' choices."""
    shared: bool | None = None
    """All groups of a task get the largest choice; `null` is yes for `blind` and no for `predict`."""
    also: Several[Rate] | None = None
    """Fixed values to train beside the chosen one."""

    @model_validator(mode="after")
    def _above_zero(self) -> Self:
        if not self.search[0]:
            raise InnerKeyError("search", "λ is searched on a log scale; start above 0, such as at 0.01")
        return self


class Strength(Section):
    """One mode's λ, written as a number, a list or a search."""

    fixed: Several[Rate] | None = None
    searched: StrengthSearch | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _either(cls, value: Any, handler: Any) -> Any:
        return handler({"searched" if isinstance(value, dict) else "fixed": [] if value is None else value})

    @property
    def values(self) -> tuple[float, ...]:
        """Those that need no search."""
        return (self.searched.also if self.searched else self.fixed) or ()


class Strengths(Section):
    blind: Strength = Strength.model_validate(1.0)
    predict: Strength = Strength.model_validate(1.0)

    @model_validator(mode="wrap")
    @classmethod
    def _both_modes(cls, value: Any, handler: Any) -> Any:
        return handler(by_mode(value))

    @model_validator(mode="after")
    def _rule_fits(self) -> Self:
        if self.predict.searched and self.predict.searched.rule == "fooled":
            raise ValueError("`predict` fools no adversary; put the rule `fooled` under lambda.blind")
        return self

    def of(self, condition: Condition) -> Strength:
        return self.blind if condition.reverses else self.predict


def by_mode(value: Any) -> Any:
    """What is written for both modes, under each of them."""
    both = not isinstance(value, dict) or value.keys() & StrengthSearch.model_fields
    return dict.fromkeys(PAPER_MODES, value) if both else value
