"""The methods as boxes and arrows. Each function returns its axes."""

from collections.abc import Mapping
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch

from adclib.study.plots import axes

DATA, STEP, ANSWER = "#EEEEEE", "#D6E9F5", "#FBE5B6"
WIDTH, HEIGHT = 0.78, 0.66  # of a box, in columns and rows

Box = tuple[float, float, str, str]  # column, row, shade, and text with a heading as first line


def _draw(title: str, story: str, boxes: Mapping[str, Box], arrows: str, ax: Axes | None) -> Axes:
    """`arrows` holds paths such as "a>b>c"; `story` is the figure's alt text."""
    columns, rows = 1 + max(b[0] for b in boxes.values()), 1 + max(b[1] for b in boxes.values())
    ax, patches = axes(ax, 0.4 + 1.15 * rows, 2.3 * columns), {}
    for name, (x, y, shade, text) in boxes.items():
        corner, (heading, body) = (x - WIDTH / 2, y - HEIGHT / 2), text.split("\n", 1)
        outline = "round,pad=0,rounding_size=0.04"
        patches[name] = FancyBboxPatch(corner, WIDTH, HEIGHT, outline, fc=shade, ec="#555555")
        ax.add_patch(patches[name])
        ax.text(x, y - 0.19, heading, ha="center", va="center", size=9.5, weight="bold")
        ax.text(x, y + 0.1, body, ha="center", va="center", size=8.5)
    for path in (path.split(">") for path in arrows.split()):
        for start, end in pairwise(path):
            (x, y, *_), (to_x, to_y, *_) = boxes[start], boxes[end]
            dx, dy = (WIDTH / 2, 0) if x != to_x else (0, HEIGHT / 2 * (1 if to_y > y else -1))
            dx *= 1 if to_x > x else -1
            arrow = {"arrowstyle": "-|>", "color": "#555555", "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (to_x - dx, to_y - dy), (x + dx, y + dy), arrowprops=arrow)
    ax.set(xlim=(-0.42, columns - 0.58), ylim=(rows - 0.62, -0.42), title=title)
    ax.set_axis_off()
    ax.figure.set_label(f"Diagram of {title}. {story}")
    return ax


def smart(ax: Axes | None = None) -> Axes:
    """SMART: who is trusted with a document depends on who was right near it."""
    boxes = {
        "training": (0, 0.5, DATA, "Training documents\nsplit in two, as\nTF-IDF vectors"),
        "members": (1, 0, STEP, "Members\ntuned and fitted\non the larger part"),
        "hits": (1, 1, STEP, "Hits\nwho is right on each\nvalidation document"),
        "query": (0, 2, DATA, "A new document\nas a TF-IDF vector"),
        "region": (1, 2, STEP, "Region\nits k nearest\nvalidation documents"),
        "votes": (2, 0, STEP, "Votes\nrefitted on both parts,\neach names a class"),
        "weights": (2, 1.5, STEP, "Weights\nfrom hits in the region,\nby rule vm, pa or ps"),
        "label": (3, 0.75, ANSWER, "Label\nthe class with the\nmost weight"),
    }
    story = (
        "Members are fitted on one part of the training documents and marked on the other. Their "
        "hits among a new document's nearest validation documents weigh their votes on its label."
    )
    arrows = "training>members>votes>label training>hits>weights>label query>region>weights"
    return _draw("SMART", story, boxes, f"{arrows} members>hits", ax)


def td_bert(ax: Axes | None = None) -> Axes:
    """TD-BERT: a document is its similarity to every term."""
    boxes = {
        "documents": (0, 0, DATA, "Documents\nwhole texts"),
        "terms": (0, 1, DATA, "Terms\nthe bigrams of the\ntraining documents"),
        "D": (1, 0, STEP, "Encoder\nan embedding per\ndocument: the rows of D"),
        "T": (1, 1, STEP, "The same encoder\nan embedding per\nterm: the rows of T"),
        "matrix": (2, 0.5, STEP, "Matrix D·Tᵀ\neach document's cosine\nwith each term"),
        "label": (3, 0.5, ANSWER, "Label\nfrom any classifier\nof those rows"),
    }
    story = (
        "One encoder embeds the documents and their terms. The cosines between the two form a "
        "matrix of documents by terms, on which any classifier is trained."
    )
    arrows = "documents>D>matrix>label documents>terms>T>matrix"
    return _draw("TD-BERT", story, boxes, arrows, ax)


def smart_plus(ax: Axes | None = None) -> Axes:
    """SMART+: many views of a text, weighed by how they did on documents that they had not seen."""
    boxes = {
        "text": (0, 0.5, DATA, "A document\nas raw text"),
        "words": (1, 0, STEP, "Word members\nwords, bigrams\nand characters"),
        "meaning": (1, 1, STEP, "Embedding members\nmeaning, from a\npretrained encoder"),
        "combiner": (2, 0.5, STEP, "Combiner\na weighted sum of the\nmembers' class scores"),
        "label": (3, 0.5, ANSWER, "Label\nwith a calibrated\nconfidence"),
        "training": (0, 2, DATA, "Training documents\ncut into inner folds"),
        "scores": (1, 2, STEP, "Out-of-fold scores\nfrom members that had\nnot seen the document"),
        "weights": (2, 2, STEP, "Weights\nfor each member,\nlearnt from those scores"),
    }
    story = (
        "Word members and embedding members each score every class. A combiner adds the scores, "
        "with weights learnt out of fold, and gives a label with its confidence."
    )
    arrows = "text>words>combiner>label text>meaning>combiner training>scores>weights>combiner"
    return _draw("SMART+", story, boxes, arrows, ax)
