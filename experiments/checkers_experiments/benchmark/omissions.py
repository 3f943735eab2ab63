"""Why a scaling study lacks a figure or a slope."""

from collections.abc import Iterator

from checkers_experiments.benchmark.rows import grouped, select
from checkers_experiments.benchmark.scaling import LEVEL_GAP
from checkers_experiments.benchmark.summary import SuiteResult

_FEWEST_SIZES = 3  # for a parabola
_SHORT_FRONTIER = (
    "the frontier, which joins the networks that beat all cheaper ones, spans less than a "
    "doubling of training FLOPs. Try a wider range of budgets"
)
_NO_OPTIMUM = (
    "the best size must have both a smaller and a larger one beside it, over a doubling of "
    "training FLOPs. Try a wider range of sizes and budgets"
)
_NO_SHARED_RATING = (
    f"no multiple of {LEVEL_GAP} Elo lies on the frontiers of two search budgets{{}}. Try a wider "
    "range of training budgets, or closer values in evaluation.sims"
)


def omissions(result: SuiteResult) -> list[str]:
    """A sentence for each figure or slope that a suite with ratings could not produce."""
    lines = []
    if any(not row["training_flops"] for row in result.ratings):
        lines.append("The scaling figures and slopes leave out runs with no count of their FLOPs.")
    variants = [key["variant"] for key, _ in grouped(result.rating_curves, "variant")]
    places: dict[tuple[str, str], list[str]] = {}
    for variant in variants:
        for what_and_why in _missing(result, variant):
            places.setdefault(what_and_why, []).append(variant)
    for (what, why), own in places.items():
        where = "" if own == variants else f" in {' or '.join(own)}"
        lines.append(f"No {what}{where}: {why}.")
    return lines


def _missing(result: SuiteResult, variant: str) -> Iterator[tuple[str, str]]:
    searches, slopes = result.suite.evaluation.sims, select(result.slopes, variant=variant)
    sizes = len({row["parameters"] for row in select(result.scaling_points, variant=variant)})
    few_sizes = f"it needs at least three network sizes, and the runs have {sizes}"
    reasons = {
        "compute": _SHORT_FRONTIER,
        "size": few_sizes if sizes < _FEWEST_SIZES else _NO_OPTIMUM,
    }
    for fit, why in reasons.items():
        if unfitted := [sims for sims in searches if not select(slopes, fit=fit, sims=sims)]:
            some = f" for {' or '.join(map(result.search_name, unfitted))}"
            yield f"`{fit}` slope{some * (len(unfitted) < len(searches))}", why
    has_slope = bool(select(slopes, fit="tradeoff"))
    if len(searches) == 1:
        what = "`search` or `tradeoff` figures, tables or slopes"
        yield what, "they need at least two values in evaluation.sims"
    elif not select(result.tradeoff, variant=variant):
        what = "figure or table" if has_slope else "figure, table or slope"
        yield f"`tradeoff` {what}", _NO_SHARED_RATING.format(", averaged over seeds" * has_slope)
    elif not has_slope:
        yield "`tradeoff` slope", _NO_SHARED_RATING.format(" in any single seed")
