"""Cells and their figures as the words and typed cells that every table shares."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from suite.analysis.axes import LABELS, label_words, text_of
from suite.analysis.cells import TIMES, Cell
from suite.analysis.statistics import Estimate
from suite.core.metrics import ENERGY, FIGURES, RENT
from suite.core.money import USD, money_text
from suite.core.units import duration, number, percent
from suite.core.warnings import WARNINGS, Effect, warning_kind
from suite.cost.assumptions import ASSUMPTIONS
from suite.report.document import Quantity, Remarks, Row, remarks_of

INTERVALS = "In brackets: 95% intervals over separate trials. Without one, the spread is unknown."
_MOST_LISTED = 5
_OF_ENERGY = ("energy_", "wall_log_")
_HEADLINE = (
    *("model", "dataset", "protocol", "hw", "devices", "framework", "precision", "batch_size"),
    *("algorithm", "target"),
)
TIME_KINDS = dict(zip(TIMES, ("", "without evaluation", "to train, not to a target"), strict=True))


def quantity(
    estimate: Estimate | None, write: Callable[[float], str] = number, remark: str = ""
) -> Quantity | None:
    """None where the estimate is unknown."""
    return Quantity(estimate, write, remark=remark) if estimate else None


def times(ratio: Estimate | None, remark: str = "") -> Quantity | None:
    """A ratio, as in 2.00x."""
    return Quantity(ratio, unit="x", remark=remark) if ratio else None


def money(currency: str) -> Callable[[float], str]:
    """Writes amounts in that currency."""
    return partial(money_text, currency=currency)


def heading(cell: Cell, metric: str) -> str:
    """Of the column that holds this figure."""
    return FIGURES[metric].label.replace("money", cell.currency)


def figure(cell: Cell, metric: str, *, is_labelled: bool = True) -> Quantity | None:
    """One of a cell's figures. Unless its column `is_labelled` with the unit, it carries it."""
    kind = FIGURES[metric]
    unit = cell.throughput_unit if metric == "throughput" else kind.unit
    is_unsaid = unit != kind.unit or (unit == kind.label and not is_labelled)
    remarks = {ENERGY: cell.energy_label, RENT: "" if cell.can_decide("cost") else "indicative"}
    estimate, remark = cell.figures.get(metric), remarks.get(kind.topic or "", "")
    if estimate and "money" in unit:
        write = money(cell.currency) if unit == "money" else number
        return Quantity(estimate, write, remark=remark)
    return Quantity(estimate, kind.text, f" {unit}" * is_unsaid, remark) if estimate else None


def speed_columns(cell: Cell) -> Row:
    """Its runs, its rate, its time, and how many seeds reached the target."""
    is_measured, basis = not cell.is_published, cell.time_basis or TIMES[0]
    return {
        "runs": len(cell.ranked) if is_measured else None,
        "tokens/s": figure(cell, "tokens_per_s"),
        "samples/s": figure(cell, "throughput"),
        "time to target": quantity(cell.time, duration, TIME_KINDS[basis])
        or "no figure" * bool(cell.attempts),
        "reached": f"{cell.reached} of {len(cell.attempts)} reached"
        * bool(is_measured and cell.attempts),
    }


def short_number(value: float) -> str:
    """Three significant digits, without zeros at the end of the decimals."""
    digits = number(value)
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def value_text(name: str, value: float, currency: str = USD) -> str:
    """An assumption's value, in its unit."""
    unit = ASSUMPTIONS[name].unit
    if unit == "money":
        return money_text(value, currency)
    if unit == "s":
        return duration(value)
    if unit == "share":
        return percent(value).replace(".0%", "%")
    digits = short_number(value)
    if unit == "years" and digits == "1":
        return "1 year"
    return f"{digits}x" if unit == "x" else f"{digits} {unit}".strip()


def plain(cause: str) -> str:
    """A verdict or a cause of exclusion, with words for the one code that may be in it."""
    return cause.replace("contended", "disturbed by other work")


def facts(cell: Cell) -> list[str]:
    """What a reader must see beside the cell's figures, apart from its warnings."""
    found = [f"published: {cell.first.origin}"] if cell.is_published else []
    if cell.ranked:
        causes = Counter(each.cause for each in cell.left_out)
        found += [f"{n} more not ranked: {plain(cause)}" for cause, n in causes.items()]
    if any(len(runs) > 1 for runs in cell.attempts):
        found.append("runs of one seed count once for time")
    if len(cell.energy_scopes) > 1:
        found.append("energy scopes mixed")
    return found


def sentences(codes: Iterable[str], *, of_energy: bool = False) -> list[str]:
    """The sentences of these warnings: those about energy if `of_energy`, or else the others."""
    kept = (code for code in codes if code.startswith(_OF_ENERGY) == of_energy)
    return [warning_kind(code).sentence for code in kept]


def remarks(cell: Cell) -> Remarks:
    """Its facts and the warnings on its speed, in words."""
    return remarks_of(*facts(cell), *sentences(cell.warnings if cell.ranked else ()))


def named_warnings(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """The warnings that a verdict on these cells must name, each with the cells that have it."""
    codes = (code for code, kind in WARNINGS.items() if kind.effect is Effect.NAMED)
    ran = [(cell, cell.warnings) for cell in cells if cell.ranked]
    by_code = {code: [cell for cell, found in ran if code in found] for code in codes}
    return {code: flagged for code, flagged in by_code.items() if flagged}


def with_warnings(
    verdict: str, cells: Sequence[Cell], name: Callable[[Cell], str] | None = None
) -> str:
    """A verdict gets quoted alone, so its own sentence carries the warnings on the runs behind it."""
    clauses = warning_clauses(cells, name)
    return f"{verdict.removesuffix('.')}; but {', and '.join(clauses)}." if clauses else verdict


def warning_clauses(cells: Sequence[Cell], name: Callable[[Cell], str] | None = None) -> list[str]:
    """Each warning that a verdict must name, with where it arose unless that is everywhere.

    Those that arose everywhere come first, or they would seem to belong to the machine just named.
    """
    everywhere: list[str] = []
    local: list[str] = []
    for code, flagged in named_warnings(cells).items():
        places = list(dict.fromkeys(map(name, flagged))) if name else []
        is_local = name and set(places) != set(map(name, cells))
        sentence = WARNINGS[code].sentence
        clause = sentence[0].lower() + sentence[1:-1]
        if is_local:
            local.append(f"on {listed(places)} {clause}")
        else:
            everywhere.append(clause)
    return everywhere + local


def capitalised(text: str) -> str:
    """Only the first letter changes."""
    return text[:1].upper() + text[1:]


def joined(*parts: object) -> str:
    """Those that are not empty, between semicolons."""
    return "; ".join(str(part) for part in parts if part)


def listed(words: list[str], word: str = "and") -> str:
    """As in 'a, b and c'."""
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1} more"]
    return f" {word} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def telling_labels(cells: Sequence[Cell], first: Iterable[str] = ()) -> list[str]:
    """The labels that a table needs to tell these cells apart."""
    shown = list(first)
    for name in dict.fromkeys((*_HEADLINE, *LABELS)):
        if name in shown or name == "publisher":
            continue
        # A gap in what a failed trial knew tells nothing apart, nor does a publisher's in a detail.
        known = [
            cell
            for cell in cells
            if cell.labels[name] is not None
            or (cell.ranked and (name in _HEADLINE or not cell.is_published))
        ]
        context = [] if name in _HEADLINE else shown
        contexts = [tuple(cell.labels[other] for other in context) for cell in known]
        values = {(key, cell.labels[name]) for key, cell in zip(contexts, known, strict=True)}
        if len(values) > len(set(contexts)):
            shown.append(name)
    return shown


def label_columns(cell: Cell, names: Iterable[str]) -> Row:
    """A column for each of these labels."""
    values = {label_words(name): cell.labels[name] for name in names}
    return {name: None if value is None else text_of(value) for name, value in values.items()}


def shared_labels(cells: Sequence[Cell], apart_from: Iterable[str] = ()) -> str:
    """The main labels on which the cells agree, as in 'model resnet50, batch size 128'."""
    words = []
    for name in (name for name in _HEADLINE if name not in apart_from):
        values = {c.labels[name] for c in cells if c.ranked or c.labels[name] is not None}
        if len(values) == 1 and None not in values and (name, *values) != ("devices", 1):
            words.append(f"{label_words(name)} {text_of(values.pop())}")
    return ", ".join(words)
