"""A decision as records: for --json, and for the Python API's frame."""

from suite.core.money import in_currency, public_name
from suite.cost.decision import Decision
from suite.cost.options import Option
from suite.cost.plans import Part
from suite.cost.turning import WORK
from suite.report.names import Names
from suite.report.records import Record, estimate_fields
from suite.report.verdict import cost_sentence, option_name


def _option_record(option: Option, rank: int, decision: Decision, names: Names) -> Record:
    currency = decision.exchange.currency
    record = {
        "option": option_name(option, names),
        "rank": rank if option.is_ranked else None,
        "is_choice": option is decision.choice,
        "machines": sum(option.outcome.counts),
        "currency": currency,
        **estimate_fields("lifetime_cost", option.cost),
        **estimate_fields("energy_kwh", option.energy_kwh),
        "energy_label": option.energy_label,
        **estimate_fields("co2_kg", option.co2_kg),
        **estimate_fields("job_s", option.job_s),
        "is_late": option.is_late,
        "guessed": [public_name(name, currency) for name in option.guessed],
        "parts": [in_currency(_part_record(part), currency) for part in option.outcome.parts],
    }
    return in_currency(record, currency)


def _part_record(part: Part) -> Record:
    return {
        "way": part.way,
        **{name: part.machine.cells[0].labels[name] for name in ("hw", "system", "devices")},
        "count": part.count,
        "busy_hours_per_year": part.hours,
        "purchase_cost": part.purchase,
        "running_cost": part.running,
        "resale_cost": part.resale,
    }


def decision_json(decision: Decision, names: Names) -> Record:
    """The answer, the work, every option, and what would turn the choice."""
    currency, ranks = decision.exchange.currency, enumerate(decision.options, 1)
    return {
        "answer": decision.answer.value,
        "summary": cost_sentence(decision, names),
        "currency": currency,
        "choice": decision.choice and option_name(decision.choice, names),
        "runner_up": decision.runner_up and option_name(decision.runner_up, names),
        **estimate_fields("saving", decision.saving),
        "yearly_work": [
            {"model": load.model, "amount": load.amount, "unit": load.unit}
            for load in decision.loads
        ],
        "options": [_option_record(option, rank, decision, names) for rank, option in ranks],
        "missing": [
            {
                "way": way,
                "machine": names.machine(machine.cells[0]),
                "figures": [public_name(name, currency) for name in figures],
            }
            for (way, machine), figures in decision.gaps.items()
        ],
        "turns": [
            {
                "assumption": "yearly_work"
                if turn.assumption == WORK
                else public_name(turn.assumption, currency),
                "machine": turn.machine and names.machine(turn.machine.cells[0]),
                "factor": turn.factor,
                "turns_at": None if turn.assumption == WORK else turn.value * turn.factor,
                "then": option_name(turn.winner, names),
            }
            for turn in decision.turns
        ],
    }
