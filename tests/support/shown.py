"""Analyses as the terminal shows them."""

from suite.report.render.terminal import terminal_text
from suite.report.tables.check import check_blocks
from suite.report.tables.comparison import comparison_tables
from suite.report.tables.costs import cost_blocks
from suite.report.tables.crossing import break_even_blocks
from suite.report.tables.footnotes import price_notes
from suite.report.tables.scaling import NO_SERIES, scaling_tables


def comparison_text(comparison, boards):
    return terminal_text([*comparison_tables(comparison, boards), *price_notes(comparison.cells)])


def break_even_text(comparison, duels):
    return terminal_text(break_even_blocks(comparison, duels))


def scaling_text(series):
    return terminal_text(scaling_tables(series) or [NO_SERIES])


def check_text(check):
    return terminal_text(check_blocks(check))


def cost_text(costs, job, rented):
    return terminal_text(cost_blocks(costs, job, rented))
