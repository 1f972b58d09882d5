"""Controls for JupyterLab. Each has a static figure beside it in its chapter."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt


def explore(show: Callable[..., Any], **controls: Any) -> Any:
    """Call `show` anew when a control changes: a text box for a string, a slider for a list."""

    def control(start: Any) -> Any:
        if isinstance(start, str):
            return ipywidgets.Text(start, continuous_update=False, layout={"width": "95%"})
        if isinstance(start[0], str):
            return ipywidgets.ToggleButtons(options=start)
        return ipywidgets.SelectionSlider(options=start, continuous_update=False)

    def draw(**values: Any) -> None:
        show(**values)
        plt.show()

    return ipywidgets.interactive(draw, **{name: control(c) for name, c in controls.items()})
