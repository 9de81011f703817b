"""The tables of the report and the terminal."""

import math
from collections import defaultdict

from typoblind.analysis import paper
from typoblind.analysis.compare import Cell, Row, cell_of, of_part, rows_by_cell
from typoblind.analysis.formats import Shown
from typoblind.analysis.results import Results
from typoblind.analysis.significance import POWER
from typoblind.analysis.verdicts import probe_means
from typoblind.config.conditions import BASELINE, IDENTITY
from typoblind.results.schema import Part, Search, condition_label

METRICS = {"accuracy": "accuracy", "span_f1": "span F1"}
SIMILARITIES = {
    "structural": "structural similarity",
    "embeddings": "language embeddings",
    "wals": "WALS agreement",
    "features": "feature agreement",
}
LEGEND = (
    "+ better, − worse: one-tailed t-test paired by seed, Holm's p < 0.05. "
    "≈ equivalent within the margin: two one-sided tests, p < 0.05."
)
_RAISED = str.maketrans("+−", "⁺⁻")


def number(value: float, form: str = ".2f") -> str:
    return "" if math.isnan(value) else format(value, form).replace("-", "−")


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, ".3f")


def _interval(row: Row) -> str:
    return "" if math.isnan(row["ci_low"]) else f"[{number(row['ci_low'], '+.2f')}, {number(row['ci_high'], '+.2f')}]"


def _marks(test: Row | None) -> str:
    return {"better": "+", "worse": "−", "": ""}[test["mark"]] + "≈" * bool(test["equivalent"]) if test else ""


def _gaps(summary: Row) -> str:
    return ", ".join(f"{summary[state]} {state}" for state in ("diverged", "failed", "missing") if summary[state])


def _test_cells(test: Row | None) -> list[str]:
    if test is None:
        return [""] * 7
    needed = ">1,000" if test["seeds_needed"] > 1000 else number(test["seeds_needed"], ".0f")
    ps = (_p(test[name]) for name in ("p", "p_holm", "p_equivalent"))
    return [_marks(test), number(test["difference"], "+.2f"), _interval(test), *ps, needed]


_TEST_HEADER = ["", "Diff.", "95% interval", "p", "Holm p", "TOST p", "Seeds needed"]


class Tables:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._summary = {cell: row for cell, (row,) in rows_by_cell(results.summary).items()}
        tests = rows_by_cell(results.tests)
        self._tests = {cell: r for cell, rows in tests.items() for r in rows if r["against"] == BASELINE}
        self._placebos = {cell: r for cell, rows in tests.items() for r in rows if r["against"] != BASELINE}

    def _cells(self, part: Part) -> list[Cell]:
        return [cell for cell in self._summary if cell[:2] == (part.task, part.variant)]

    def main(self, variant: str) -> Shown:
        """The paper's Table 1. A searched λ differs between tasks, so it stands in the cell."""
        parts = [part for part in self._results.parts.values() if part.variant == variant]
        searched = {cell_of(entry) for entry in self._results.entries if entry.searched}
        rows: dict[str, list[str]] = defaultdict(lambda: [""] * len(parts))
        for column, part in enumerate(parts):
            for cell in self._cells(part):
                summary, test = self._summary[cell], self._tests.get(cell)
                change = f"{number(test['difference'], '+.2f')} {_interval(test)}".strip() if test else ""
                pieces = [number(summary["test"]) + _marks(test).translate(_RAISED), change and f"({change})"]
                pieces += [f"λ={cell.strength:g}" if cell in searched else "", _gaps(summary) and f"({_gaps(summary)})"]
                label = f"{cell.condition} λ searched" if cell in searched else cell.label
                rows[label][column] = " ".join(filter(None, pieces))
        title = "Test score, mean over languages and seeds" + (f" ({variant})" if variant else "")
        header = ["Condition", *(f"{part.task} {METRICS[part.metric]}" for part in parts)]
        notes = ["In brackets, the difference from the baseline and its 95% interval.", LEGEND]
        body = [[label, *cells] for label, cells in rows.items()]
        return Shown("table1", title, header, body, notes, text_columns=len(header))

    def scores(self, part: Part) -> Shown:
        """A column of Table 1, with the figures behind its marks."""
        rows, notes = [], []
        published = paper.SCORES if part.like_paper and part.task == "pos" else {}
        for cell in self._cells(part):
            summary, test = self._summary[cell], self._tests.get(cell)
            planned = sum(summary[state] for state in ("seeds", "diverged", "failed", "missing"))
            split = not math.isnan(summary["test_zero_shot"])
            rows.append(
                [
                    cell.label,
                    str(planned) if summary["seeds"] == planned else f"{summary['seeds']}/{planned}",
                    number(summary["test"]),
                    *_test_cells(test),
                    *(number(summary[name]) if split else "" for name in ("test_trained", "test_zero_shot")),
                    number(published.get(cell.condition, math.nan), ".1f"),
                ]
            )
            if note := "; ".join(filter(None, [_gaps(summary), test["note"] if test else ""])):
                notes.append(f"{cell.label}: {note}.")
        if rows and all(cell.condition != BASELINE for cell in self._cells(part)):
            notes.append("`conditions` has no baseline, so nothing is tested against one.")
        if any(not math.isnan(self._tests[cell]["p"]) for cell in self._cells(part) if cell in self._tests):
            notes.append(
                f"The margin is {part.margin:g} points. Seeds needed: to mark a difference of that size with "
                f"{POWER:.0%} power, at the spread seen here."
            )
        header = ["Condition", "Seeds", "Score", *_TEST_HEADER, "Trained", "Zero-shot", "Paper"]
        title = f"{part.label}: test {METRICS[part.metric]}, mean over languages, against the baseline"
        return Shown("scores", title, header, rows, notes).without_empty_columns()

    def variants(self, task: str) -> Shown:
        """Each condition in all variants, one under the other."""
        table, rows, notes = self._results.variants, [], []
        tests = {cell: row for cell, (row,) in rows_by_cell(table[table["task"] == task]).items()}
        for condition in dict.fromkeys(cell.condition for cell in tests):
            for cell in (cell for cell in self._summary if (cell.task, cell.condition) == (task, condition)):
                summary, effect = self._summary[cell], self._tests.get(cell, {}).get("difference", math.nan)
                row = [cell.label, cell.variant or "(own settings)", number(summary["test"]), number(effect, "+.2f")]
                row.append(number(summary["test_zero_shot"]))
                if test := tests.get(cell):
                    row += [
                        "≠" * bool(test["differs"]) + "≈" * bool(test["equivalent"]),
                        number(test["difference"], "+.2f"),
                    ]
                    row += [_interval(test), _p(test["p"]), _p(test["p_holm"])]
                    notes += [f"{cell.label}, {cell.variant}: {test['note']}."] if test["note"] else []
                rows.append(row + [""] * (10 - len(row)))
        header = ["Condition", "Variant", "Score", "Effect", "Zero-shot", "", "Change", "95% interval", "p", "Holm p"]
        notes.append(
            "Effect: the score minus the variant's own baseline. Change: of the effect, or of the baseline's score, "
            "from the first variant. ≠ two-tailed t-test paired by seed, Holm's p < 0.05; ≈ within the margin."
        )
        title = f"{task}: the variants side by side"
        return Shown("variants", title, header, rows, notes if rows else [], text_columns=2).without_empty_columns()

    def placebos(self, part: Part) -> Shown:
        tests = {cell: self._placebos[cell] for cell in self._cells(part) if cell in self._placebos}
        rows = [[cell.label, str(test["seeds"]), *_test_cells(test)] for cell, test in tests.items()]
        notes = [f"{cell.label}: {test['note']}." for cell, test in tests.items() if test["note"]]
        title = f"{part.label}: each blinding against its placebo"
        return Shown("placebos", title, ["Condition", "Seeds", *_TEST_HEADER], rows, notes).without_empty_columns()

    def sharing(self, part: Part, similarity: str) -> Shown:
        """A column of the paper's Table 2."""
        own = of_part(self._results.sharing, part)
        found = {cell: row for cell, (row,) in rows_by_cell(own[own["similarity"] == similarity]).items()}
        published = paper.SHARING if part.like_paper and part.task == "pos" else {}
        rows = [
            [
                cell.label,
                *(number(row["r"]), _p(row["p"]), number(row["seed_agreement"])),
                *(number(row["difference"], "+.2f"), _interval(row), _p(row["p_holm"])),
                *(number(row["r_centred"]), number(row["r_with_diagonal"])),
                number(published.get(cell.condition, {}).get(similarity, math.nan)),
            ]
            for cell, row in found.items()
            if not math.isnan(row["r"])
        ]
        notes = [f"Skipped: {note}." for note in dict.fromkeys(row["note"] for row in found.values()) if note]
        if first := next((row for row in found.values() if not math.isnan(row["r"])), None):
            notes.append(f"Over {first['languages']} languages: {first['codes']}.")
            notes.append(f"With the diagonal, an untrained α scores {number(first['r_untrained_with_diagonal'])}.")
        header = ["Condition", "r", "Mantel p", "r between seeds", "Change in r", "95% interval", "Holm p"]
        title = f"{part.label}: α against {SIMILARITIES.get(similarity, similarity)}"
        return Shown(
            f"table2-{similarity}", title, [*header, "r centred", "r with diagonal", "Paper"], rows, notes
        ).without_empty_columns()

    def leakage(self, part: Part, site: str) -> Shown:
        """Each condition on its own group, under the baseline on that group."""
        probed = probe_means(of_part(self._results.leakage, part))
        rows = []
        for group in part.groups:
            for cell in (c for c in self._cells(part) if c in probed and c.parsed.group in {"", group}):
                found = {(r["group"], r["site"], r["probe"], r["held_out"]): r for r in probed[cell]}
                wanted = [
                    *((group, "linear", "sentences", field) for field in ("majority", "adversary", "accuracy")),
                    (group, "mlp", "sentences", "accuracy"),
                    *((group, "linear", "languages", field) for field in ("accuracy", "shuffled")),
                    (IDENTITY, "linear", "sentences", "accuracy"),
                ]
                values = (found.get((g, site, p, held), {}).get(field, math.nan) for g, p, held, field in wanted)
                if any(shown := [number(value, ".0f") for value in values]):
                    rows.append([group, cell.label, *shown])
        header = ["Group", "Condition", "Majority", "Own heads", "Linear, new sentences", "MLP, new sentences"]
        header += ["Linear, new languages", "The same, shuffled", "Language identity"]
        title = f"{part.label}: accuracy of fresh probes on {'[CLS]' if site == 'cls' else 'mean word vectors'}"
        return Shown(f"leakage-{site}", title, header, rows, text_columns=2).without_empty_columns()


def groups_table(part: Part) -> Shown:
    rows = []
    for name, found in part.groups.items():
        rank = f"{found.group.rank} of {len(part.languages) - 1}"
        rows.append([name, " ".join(found.names), rank + ", language identity" * found.group.is_identity])
    notes = ["At full rank, whatever is linear in the language is linear in the group's features."]
    return Shown("groups", f"{part.label}: groups", ["Group", "Features", "Rank"], rows, notes, text_columns=3)


def search_line(search: Search) -> str:
    if search.status == "open":
        ended = sum(trial.number > 0 and trial.status != "waiting" for trial in search.trials)
        return f"{search.name}: {ended} of {search.planned} trials have ended."
    if search.status == "unmet":
        return f"{search.name}: no choice, since {search.reason}."
    values = ", ".join(
        condition_label("", v).strip() if k == "lambda" else f"{k}={v:g}" for k, v in search.choice.items()
    )
    edge = " The choice is at the edge of the range, so a wider one may change it." if search.at_edge else ""
    return f"{search.name}: {values} by the rule `{search.rule}`, {search.reason}.{edge}"
