"""Controls for JupyterLab. Each has a static figure beside it in its chapter."""

from functools import cache
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from sklearn.pipeline import make_pipeline

from adclib.methods.competence import RULES
from adclib.methods.smart import SmartClassifier
from adclib.representations.models import ModelUnavailableError
from adclib.representations.td_bert import TDBertVectorizer
from adclib.representations.words import bag_of_words
from adclib.study import plots, prose, tables
from adclib.study.pool_fits import PoolFits
from adclib.study.session import Study
from adclib.study.style import color

EXPLORER_DOCUMENTS = 2_000  # the explorer answers within seconds of opening, on any corpus


def rule_and_k(pool: PoolFits, ks: list[int]) -> Any:
    """Move k and the rule, and watch the fold scores against the plain vote's."""
    references = pool.references().only("Plain vote", "Best member")
    smart = cache(lambda k, rule: pool.smart(k, [rule]))

    def draw(k: int, rule: str) -> None:
        scores = (smart(k, rule) | references).by_fold()
        plots.fold_scores(scores, f"SMART {rule}, k = {k}: {100 * scores.iloc[:, 0].mean():.2f}")
        plt.show()

    slider = ipywidgets.SelectionSlider(options=ks, continuous_update=False)
    return ipywidgets.interactive(draw, k=slider, rule=ipywidgets.ToggleButtons(options=RULES))


def text_explorer(study: Study) -> Any:
    """Type a text; see its neighbours, each member's vote and weight, and its TD-BERT terms."""
    if not study.has_texts:
        return prose.say("The explorer needs raw texts, and this corpus has none.")
    p = study.params
    corpus = study.corpus.sample(EXPLORER_DOCUMENTS, p.seed)
    smart = SmartClassifier(k=p.k, backend=p.backend, random_state=p.seed)
    pipeline = make_pipeline(bag_of_words(language=p.language), smart).fit(
        corpus.texts, corpus.labels
    )
    terms = TDBertVectorizer(study.default_model, language=p.language)
    terms.fit([text[:200] for text in corpus.texts])

    def show(text: str) -> None:
        members = smart.explain(pipeline[0].transform([text])).set_index("member")
        first = members.iloc[0]
        prose.say(f"SMART answers {prose.literal(first['prediction'])}. The neighbours:")
        near = tables.documents(corpus, first["neighbors"]).assign(similarity=first["similarities"])
        display(near.round(3))
        weights = members["weight"].set_axis([f"{m}: {v}" for m, v in members["vote"].items()])
        left, right = plt.subplots(1, 2, figsize=(10, 2.6))[1]
        plots.bars(weights, "weight", "Votes", [color(m) for m in members.index], left)
        try:
            plots.bars(terms.top_terms(text, 6), "similarity", "TD-BERT terms", ax=right)
        except ModelUnavailableError as error:
            right.remove()
            prose.say(str(error))
        plt.show()

    box = ipywidgets.Text(
        tables.excerpt(corpus.texts[0]), continuous_update=False, layout={"width": "95%"}
    )
    return ipywidgets.interactive(show, text=box)
