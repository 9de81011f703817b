"""The settings of a user's own corpus."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from typoblind.config.section import InnerKeyError, Location, Lower, Section, Several
from typoblind.config.tasks import Metric, Task


class OwnCorpus(Section):
    kind: Annotated[Literal["tagging", "pair"], Lower] = "tagging"
    """`tagging` has a label for each word, and `pair` one for two texts."""
    files: Location | None = None
    """The files' path, with `{lang}` and `{split}` in it."""
    hub: str | None = None
    """A data set on the Hugging Face Hub, in place of `files`."""
    config: str = "{lang}"
    """Its config for a language. `{lang3}` is the three-letter code."""
    revision: str | None = None
    """Its commit or tag; `null` takes the latest."""
    columns: tuple[str, ...] | None = None
    """The column of the words, or of both texts, and then of the label, by name or by number from 1."""
    labels: Several[str] | None = None
    """The labels, in the order of their numbers if the files hold numbers; `null` takes the training data's."""
    score: Annotated[Metric | None, Lower] = None
    """`accuracy` or `span_f1`; `null` takes span F1 for labels such as `B-PER`."""
    english_stage: bool = False
    """Train as XNLI does: on English train, then on every language's dev set, whose rows are translations."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.files) == bool(self.hub):
            raise ValueError("give either `files` or `hub`")
        if self.files and not all(part in str(self.files) for part in ("{lang}", "{split}")):
            raise InnerKeyError("files", "needs {lang} and {split}; write for example data/{lang}/{split}.txt")
        pairs = self.kind == "pair"
        if self.columns and len(set(self.columns)) != 2 + pairs:
            raise InnerKeyError("columns", f"name the {'two texts' if pairs else 'words'} and then the label")
        if pairs and self.score == "span_f1":
            raise InnerKeyError("score", "pairs have no spans; use accuracy")
        if self.english_stage and not pairs:
            raise InnerKeyError("english_stage", "only pair tasks have one; remove it")
        return self

    def task(self, name: str) -> Task:
        return Task(
            name=name,
            pairs=self.kind == "pair",
            labels=self.labels,
            metric="accuracy" if self.kind == "pair" else self.score,
            english_stage=self.english_stage,
            columns=self.columns,
        )
