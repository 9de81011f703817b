"""Writes `report/`: the tables as CSV, Markdown and LaTeX, the figures as PDF, and one page with all of it."""

import base64
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from typoblind.analysis.compare import Cell, finished, of_part, rows_by_cell, seed_differences
from typoblind.analysis.families import family_of
from typoblind.analysis.formats import Shown, to_csv
from typoblind.analysis.results import TABLES, Results
from typoblind.analysis.tables import Tables, groups_table, search_line
from typoblind.config.conditions import BASELINE
from typoblind.config.errors import UserError
from typoblind.config.files import digest, fingerprint, write_whole
from typoblind.results.record import Record
from typoblind.results.schema import Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONTENTS = "contents.json"
"""Lists the report's files, with a hash of what they were made from."""


@dataclass(frozen=True)
class Picture:
    title: str
    png: str
    width: int


@dataclass
class Section:
    title: str
    items: list[Shown | Picture | str] = field(default_factory=list)


def write_report(records: Sequence[Record], folder: Path, *, if_stale: bool = False) -> Results:
    results = Results(records)
    source = fingerprint(
        [
            [digest(path) for path in sorted(Path(__file__).parent.glob("*.*")) if path.is_file()],
            [[record.manifest().model_dump_json(), record.stamp()] for record in records],
        ]
    )
    before = json.loads((folder / CONTENTS).read_text()) if (folder / CONTENTS).exists() else {"files": []}
    if if_stale and before.get("source") == source and all((folder / name).exists() for name in before["files"]):
        return results
    if "source" not in before and folder not in {record.report for record in records} and any(folder.glob("*")):
        raise UserError(f"{folder}: holds files that are no report; name an empty folder")
    files = _Report(results).files
    for name, content in files.items():
        write_whole(folder / name, content)
    for name in set(before["files"]) - files.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    write_whole(folder / CONTENTS, json.dumps({"source": source, "files": list(files)}).encode())
    return results


class _Report:
    def __init__(self, results: Results) -> None:
        from jinja2 import Environment, PackageLoader

        self._results, self._tables = results, Tables(results)
        self.files = {f"{name}.csv": to_csv(getattr(results, name)).encode() for name in TABLES}
        main = Section("Scores")
        for variant in dict.fromkeys(part.variant for part in results.parts.values()):
            self._table(main, self._tables.main(variant), variant)
        varied = Section("Variants")
        for task in dict.fromkeys(part.task for part in results.parts.values()):
            self._table(varied, self._tables.variants(task), task)
        sections = [varied, main, *(section for part in results.parts.values() for section in self._sections(part))]
        runs = [run for runs in results.cells.values() for run in runs.values() if run]
        template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template("report.html")
        self.files["index.html"] = template.render(
            results=results,
            verdicts=[(cell, row["verdict"]) for cell, (row,) in rows_by_cell(results.verdicts).items()],
            sections=[section for section in sections if section.items],
            groups={part.label: groups_table(part) for part in results.parts.values()},
            ended=len({run.id for run in runs}),  # variants can share a run
            total=len({entry.id for entry in results.entries}),
            environments=list({run.environment.model_dump_json(): run.environment for run in runs}.values()),
            hashes=sorted(
                {(str(r.settings.get("model.encoder")), r.settings.get("fingerprint.encoder")) for r in runs}
            ),
            settings={m.name: json.dumps(m.settings, indent=1, ensure_ascii=False) for m in results.manifests},
        ).encode()

    def _name(self, folder: str, ending: str, *words: str) -> str:
        name = f"{folder}/" + "-".join(re.sub(r"[^\w-]+", "_", word, flags=re.ASCII)[:60] for word in words if word)
        while f"{name}.{ending}".lower() in map(str.lower, self.files):
            name += "_"
        return name

    def _table(self, section: Section, shown: Shown, *words: str) -> None:
        if shown.rows:
            name = self._name("tables", "md", shown.name, *words)
            self.files |= {f"{name}.md": shown.markdown().encode(), f"{name}.tex": shown.latex().encode()}
            section.items.append(shown)
        else:
            section.items += (f"{shown.title}. {note}" for note in shown.notes)

    def _figure(self, section: Section, title: str, figure: "Figure | None", *words: str) -> None:
        if figure is None:
            return
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=130, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self.files[self._name("figures", "pdf", *words) + ".pdf"] = pdf.getvalue()
        section.items.append(Picture(title, base64.b64encode(png.getvalue()).decode(), int(96 * figure.get_figwidth())))

    def _sections(self, part: Part) -> list[Section]:
        from typoblind.analysis.figures import dose_figure, ranking_figure, search_figure, seeds_figure

        results, tables, words = self._results, self._tables, (part.task, part.variant)
        titles = ("tests", "languages and families", "leakage", "sharing", "searches")
        scores, languages, leakage, sharing, searches = (Section(f"{part.label}: {title}") for title in titles)
        self._table(scores, tables.scores(part), *words)
        self._table(scores, tables.placebos(part), *words)
        tests = of_part(results.tests, part).query("against == @BASELINE")
        cells = results.cells
        seeds = {c: seed_differences(cells[c], cells[c.baseline]) for c in rows_by_cell(tests[tests["seeds"] > 0])}
        self._figure(scores, "The effect in each seed", seeds_figure(seeds), "seeds", *words)
        self._figure(scores, "The effect against λ", dose_figure(tests), "dose", *words)
        for group, features in part.each.items():
            self._figure(
                scores, f"The features of {group}, ranked", ranking_figure(tests, features), "each", *words, group
            )
        self._differences(languages, part)
        for site in ("cls", "mean"):
            self._table(leakage, tables.leakage(part, site), *words)
        for similarity in part.similarities:
            self._table(sharing, tables.sharing(part, similarity), *words)
        self._alphas(sharing, part)
        for search in {s.id: s for s in results.search_states if (s.task, s.variant) == words}.values():
            searches.items.append(search_line(search))
            trials = of_part(results.searches, part)
            if len(trials := trials[(trials["search"] == search.id) & (trials["status"] != "waiting")]):
                self._figure(searches, "", search_figure(search, trials), "search", *words, search.condition)
        return [scores, languages, leakage, sharing, searches]

    def _differences(self, section: Section, part: Part) -> None:
        from typoblind.analysis.heatmaps import difference_map

        for kind, table in (("family", self._results.families), ("language", self._results.languages)):
            rows = rows_by_cell(of_part(table, part))
            if not rows:
                continue
            names = {
                row[kind]: f"{row[kind]} ({row['languages']})"
                for row in next(iter(rows.values()))
                if "languages" in row
            }
            values = {
                cell.label: {names.get(r[kind], r[kind]): r["difference"] for r in of} for cell, of in rows.items()
            }
            frame = pd.DataFrame.from_dict(values, orient="index")
            families = [family_of(part, language) for language in frame.columns] if kind == "language" else None
            title = f"Test score minus the baseline's, by {kind}" + (" (number of languages)" if names else "")
            self._figure(section, title, difference_map(frame, families), kind, part.task, part.variant)

    def _alphas(self, section: Section, part: Part) -> None:
        from typoblind.analysis.heatmaps import alpha_limits, alpha_maps

        results = self._results
        seeds = {c: list(finished(runs)) for c, runs in results.cells.items() if c[:2] == (part.task, part.variant)}
        means = {cell.label: results.alpha_of(cell, done) for cell, done in seeds.items() if done}
        if not means or any(len(mean) < 2 for mean in means.values()):
            return
        families = [family_of(part, language) for language in next(iter(means.values())).columns]
        figure = alpha_maps(means, families, alpha_limits(means.values()))
        self._figure(section, "α, averaged over seeds", figure, "alpha", part.task, part.variant)
        baseline = Cell(part.task, part.variant, BASELINE, None)
        changes = {
            cell.label: results.alpha_of(cell, both) - results.alpha_of(baseline, both)
            for cell, done in seeds.items()
            if cell != baseline and (both := [seed for seed in done if seed in seeds.get(baseline, ())])
        }
        if changes:
            figure = alpha_maps(changes, families, alpha_limits(changes.values(), centred=True), changes=True)
            self._figure(section, "α minus the baseline's", figure, "alpha-change", part.task, part.variant)
