"""Running single cells of a chapter, to test the logic that stands there."""

import nbformat

from adclib.study.params import shipped


def run_cells(chapter, *marks, **names):
    """The variables after the chapter's imports and the cells that hold these marks."""
    (path,) = shipped("notebooks").glob(f"{chapter}_*.ipynb")
    cells = [c.source for c in nbformat.read(path, as_version=4).cells if c.cell_type == "code"]
    names["display"] = print
    exec(cells[1].split("\nstudy = ")[0], names)
    for mark in marks:
        exec(next(cell for cell in cells if mark in cell), names)
    return names
