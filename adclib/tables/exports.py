"""What is particular to other tools' exports. To add one, add an entry to `EXPORTS`."""

import json
import re
from typing import NamedTuple

from adclib.errors import CorpusError
from adclib.tables.table import Table, shown


class Export(NamedTuple):
    """How a tool's export is recognised, and what follows from that.

    Attributes
    ----------
    tool : its name, for messages
    columns : names that its header holds, parted by spaces
    subheader : a pattern for a cell in the last row of its header, one or two rows down
    refusal : why it cannot be read, and what to export instead
    labels : the column that holds the labels
    accepted : a pandas expression that is true of the rows whose label stands
    """

    tool: str
    columns: str = ""
    subheader: str = ""
    refusal: str = ""
    labels: str | None = None
    accepted: str = ""


EXPORTS = [
    Export("Prodigy", "_input_hash answer accept", labels="accept", accepted="answer == 'accept'"),
    Export("Prodigy", "_input_hash answer", accepted="answer == 'accept'"),
    Export("Label Studio", "annotations data", refusal="export it as CSV or JSON-MIN instead"),
    Export("adclib suggest", "why_picked label", labels="label"),
    Export("Qualtrics", subheader=r'\{"ImportId".*|Response ?ID'),
    Export("SurveyMonkey", subheader="Open-Ended Response"),
]


def export_of(table: Table) -> Export:
    """The entry that a table's columns match, or one that changes nothing."""
    for export in EXPORTS:
        if export.columns and set(export.columns.split()) <= set(table.names):
            if export.refusal:
                raise CorpusError(
                    f"{table.path} is {export.tool}'s nested export: {export.refusal}."
                )
            return export
    return Export("")


def set_subheader_apart(table: Table) -> None:
    """Take a survey's further rows of the header out of the table's rows."""
    marks = "|".join(export.subheader for export in EXPORTS if export.subheader)
    top = enumerate(shown(table.frame[:2]), 1)
    if count := max((n for n, row in top for cell in row if re.fullmatch(marks, cell)), default=0):
        table.subheader, table.frame = table.frame[:count], table.frame[count:]
        table.notes.append(f"Passed over {count} more row(s) of the survey's header.")


def class_names(table: Table, column: str) -> dict[str, str]:
    """The class that each number in a column stands for, as Hugging Face stores it. -1 is none."""
    try:
        about = json.loads(table.arrow.schema.metadata[b"huggingface"])
        names = about["info"]["features"][column]["names"]
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}
    return {"-1": ""} | {str(number): name for number, name in enumerate(names)}
