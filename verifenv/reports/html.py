"""Pages that are one file each: no script, nothing loaded from outside, and all text escaped."""

from typing import Any

import jinja2

from verifenv.core.terminal import printable
from verifenv.reports import agent_tasks, audit, blind_metric, charts, frontier_study, scan, scan_charts
from verifenv.reports.layout import Row, estimate


def audit_html(report: Row) -> str:
    """Return the page of an audit's report."""
    if "levers" in report:
        return render("agent_tasks.html", report=report, words=agent_tasks, pay=audit.pay)
    return render("audit.html", report=report, causes=audit.causes(report), words=audit)


def blind_metric_html(results: Row) -> str:
    """Return the page of a blind-metric study's results."""
    return render("blind_metric.html", results=results, words=blind_metric)


def frontier_study_html(results: Row) -> str:
    """Return the page of a frontier study's results, or of its Stage A."""
    return render("frontier_study.html", results=results, words=frontier_study)


def scan_html(document: Row) -> str:
    """Return the page of a scan."""
    return render("scan.html", scan=document, words=scan, plot=scan_charts)


def render(name: str, **values: Any) -> str:
    """Return the page that a template makes of these values."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("verifenv.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Control characters and the marks that reorder text would hide what an answer says.
    return printable(templates.get_template(name).render(estimate=estimate, charts=charts, **values))
