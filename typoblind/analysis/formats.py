"""Tables as CSV, Markdown and LaTeX. Users' names stay text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's \\ they would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "λ": r"$\lambda$",
        "α": r"$\alpha$",
        "−": "$-$",
        "⁺": "$^{+}$",
        "⁻": "$^{-}$",
        "≠": r"$\neq$",
        "≈": r"$\approx$",
    }
)


@dataclass(frozen=True)
class Shown:
    """A table for people: every cell is text."""

    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """The first ones, which are aligned left."""

    def without_empty_columns(self) -> "Shown":
        kept = [n for n in range(len(self.header)) if n < self.text_columns or any(row[n] for row in self.rows)]
        rows = [[row[n] for n in kept] for row in self.rows]
        return Shown(self.name, self.title, [self.header[n] for n in kept], rows, self.notes, self.text_columns)

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text.replace("\n", " "))

        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(map(escaped, cells))} |"

        rule = "|---" * self.text_columns + "|--:" * (len(self.header) - self.text_columns) + "|"
        table = "\n".join([line(self.header), rule, *map(line, self.rows)])
        return "\n\n".join([f"**{escaped(self.title)}**", table, *map(escaped, self.notes)]) + "\n"

    def latex(self) -> str:
        """Needs the packages booktabs and adjustbox."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

        alignment = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        caption = " ".join([f"{self.title}.", *self.notes]).translate(_LATEX)
        return "\n".join(
            [
                r"% \usepackage{booktabs,adjustbox}",
                *(r"\begin{table*}", r"\centering", r"\begin{adjustbox}{max width=\textwidth}"),
                *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(self.header), r"\midrule"),
                *map(line, self.rows),
                *(r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", rf"\caption{{{caption}}}", "\\end{table*}\n"),
            ]
        )


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        formulas = [text for text in table[column].unique() if isinstance(text, str) and re.match(r"[=+\-@\t\r]", text)]
        if formulas:
            table[column] = table[column].replace({text: f"'{text}" for text in formulas})
    return table.to_csv(index=False, lineterminator="\n")
