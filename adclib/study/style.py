"""One look for every figure, safe for colour-blind readers, with a fixed colour per method."""

import matplotlib as mpl
import pandas as pd

# Okabe and Ito's palette, then Paul Tol's muted one.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933"]
GREY = "#777777"
COLORS = {
    "SMART ps": "#0072B2",
    "SMART pa": "#E69F00",
    "SMART vm": "#009E73",
    "SMART+": "#D55E00",
    "MetaLazy": "#CC79A7",
    "BERT": "#332288",
    "SVM": "#999933",
    "svm": "#999933",
    "sgd": "#882255",
    "logistic": "#44AA99",
    "naive_bayes": "#DDCC77",
    "random_forest": "#117733",
    "knn": "#88CCEE",
    "Best member": "#56B4E9",
    "Plain vote": GREY,
    "Oracle": "#000000",
}


def color(method: str) -> str:
    """The colour of a method and of its variants, such as "SMART ps (six)"."""
    return COLORS.get(method.split(" (")[0], "#445566")


def use_style() -> None:
    """Set matplotlib and pandas up for the chapters. A "$" in a user's text stays a dollar."""
    mpl.rcParams.update(
        {
            "figure.figsize": (7, 3.6),
            "figure.dpi": 90,
            "figure.constrained_layout.use": True,
            "savefig.dpi": 110,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": f"cycler(color={PALETTE})",
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.axisbelow": True,
            "grid.color": "#E5E5E5",
            "legend.frameon": False,
            "legend.fontsize": 9,
            "text.parse_math": False,
        }
    )
    pd.set_option("display.html.use_mathjax", False)
    pd.set_option("display.max_colwidth", 170, "display.max_columns", 30, "display.width", 200)
