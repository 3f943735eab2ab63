"""A suite's output: one HTML page that needs no other file, its plots, and its tables."""

import csv
import io
import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import jinja2
import tomli_w

from checkers_env.saving import write_atomically
from checkers_experiments.benchmark.latex import latex_tables
from checkers_experiments.benchmark.omissions import omissions
from checkers_experiments.benchmark.plots import (
    draw_curves,
    draw_metrics,
    draw_profiles,
    draw_scores,
)
from checkers_experiments.benchmark.rows import Row, grouped, select
from checkers_experiments.benchmark.scaling import FITS
from checkers_experiments.benchmark.scaling_plots import draw_scaling, draw_search, draw_tradeoff
from checkers_experiments.benchmark.summary import (
    EXAM,
    RATING,
    SuiteResult,
    counted,
    figure,
    interval,
    main_measure,
    mean_spending,
    measure_name,
    slope_interval,
    twins,
    values_by_setting,
)
from checkers_experiments.training.labels import agent_labels

REPORT = "report.html"

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_report(result: SuiteResult, out: Path) -> None:
    """The data go first. A file with nothing to show is removed, so that none is out of date."""
    record = result.to_dict()
    _write(out / "results.json", json.dumps(record, indent=1, allow_nan=False).encode())
    for name, rows in result.tables.items():
        _write(out / f"{name}.csv", _csv(rows) if rows else None)
    _write(out / "tables.tex", latex_tables(result).encode() if result.summary else None)
    has_searches = result.rating_curves and len(result.suite.evaluation.sims) > 1
    plots = {
        "scaling": draw_scaling(result) if result.rating_curves else {},
        "search": draw_search(result) if has_searches else {},
        "tradeoff": draw_tradeoff(result) if result.tradeoff else {},
        "curves": draw_curves(result) if result.curves else {},
        "scores": draw_scores(result) if result.scores else {},
        "profiles": draw_profiles(result) if result.profiles else {},
        "metrics": draw_metrics(result) if result.metric_curves else {},
    }
    for name, files in plots.items():
        for kind in ("png", "pdf"):
            _write(out / f"{name}.{kind}", files.get(kind))
    pictures = {name: b64encode(files["png"]).decode() for name, files in plots.items() if files}
    _write(out / REPORT, _page(result, pictures, record["checkers_env"]).encode())


def _write(path: Path, contents: bytes | None) -> None:
    if contents is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, contents)


def _csv(rows: list[Row]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(rows[0])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if risky else value


def _page(result: SuiteResult, pictures: dict[str, str], release: str) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = select, grouped, counted, figure, interval, mean_spending, measure_name
    return templates.get_template("report.html.jinja").render(
        result=result,
        suite=result.suite,
        measures=result.suite.evaluation,
        pictures=pictures,
        release=release,
        source=tomli_w.dumps(result.suite.model_dump(mode="json", exclude_none=True)),
        exam=EXAM,
        rating=RATING,
        main_measure=main_measure(result.suite),
        fits=FITS,
        omissions=omissions(result),
        slope_interval=slope_interval,
        search_name=result.search_name,
        panel=agent_labels(result.suite.evaluation.opponents),
        differences=values_by_setting(result.settings),
        twins=twins(result.algorithms, result.settings),
        **{helper.__name__: helper for helper in helpers},
    )
