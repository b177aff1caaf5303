"""The report as one page that loads nothing."""

from pathlib import Path

from suite.report.formats import Report

ENDINGS = ("html", "htm")
IS_FILE = True


def render(report: Report, _path: Path | None) -> str:
    """Figures are inline SVG, each in a wide and in a narrow layout."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("suite.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    template = environment.get_template("report.html")
    return template.render(document=report.document, svg=report.painter.svg)
