"""What the chapters call: a `Study`, computed prose, tables, plots and the papers' figures."""

from adclib.study.prose import diagram, findings, listing, literal, say, verdict
from adclib.study.session import Study

__all__ = ["Study", "diagram", "findings", "listing", "literal", "say", "verdict"]
