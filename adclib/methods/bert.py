"""BERT, fine-tuned end to end."""

from copy import deepcopy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches, shuffle
from sklearn.utils.validation import check_is_fitted

from adclib.common import (
    Array,
    MostProbableMixin,
    TextEstimator,
    Texts,
    check_count,
    check_texts,
    progress,
    stores_parameters,
)
from adclib.metrics import macro_f1
from adclib.representations import models
from adclib.splits import holdout
from adclib.targets import encode_labels, seed_from
from adclib.twins import twin_groups

BERT = "google-bert/bert-base-uncased"
WARM_UP = 0.1  # of the steps


@stores_parameters
class FineTunedBertClassifier(MostProbableMixin, TextEstimator):
    """Train every weight of a pretrained encoder, with a new output layer, on raw texts.

    Runs on CUDA when present, and in mixed precision on processors with bfloat16. Training stops
    once the validation macro-F1 (then the loss, in a tie) has not improved for `patience` epochs,
    and the best epoch's weights are kept.

    Parameters
    ----------
    model : str
        Any encoder's name on huggingface.co, or its folder.
    epochs : int
        The most passes over the data.
    patience : int
    validation : float
        The share held out for stopping; 0 trains for all the epochs.
    learning_rate : float
        AdamW's peak rate, after a warm-up and before a linear decay.
    batch_size : int
    max_tokens : int
        Longer documents are cut.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array
    network_ : the fine-tuned torch module, kept on the CPU so that a pickle opens anywhere
    history_ : list of (macro-F1, loss) on the validation split, per epoch
    n_truncated_ : int, how many of the training documents were cut
    """

    model: str = BERT
    _: KW_ONLY
    epochs: int = 5
    patience: int = 2
    validation: float = 0.1
    learning_rate: float = 5e-5
    batch_size: int = 16
    max_tokens: int = 256
    random_state: Any = 0

    def fit(self, X: Texts, y: Any) -> Self:
        """Fine-tune on the texts X."""
        for name in ("epochs", "patience", "batch_size", "max_tokens"):
            check_count(name, getattr(self, name))
        if not 0 <= self.validation < 1:
            raise ValueError(f"validation must be a share below 1, got {self.validation!r}.")
        texts, seed = check_texts(X), seed_from(self.random_state)
        self.classes_, codes = encode_labels(texts, y)

        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        with torch.random.fork_rng():  # the caller's random state is left alone
            torch.manual_seed(seed)
            self.tokenizer_ = models.load(AutoTokenizer.from_pretrained, str(self.model))
            network = models.load(
                AutoModelForSequenceClassification.from_pretrained,
                str(self.model),
                num_labels=len(self.classes_),
                ignore_mismatched_sizes=True,
                dtype=torch.float32,
            )
            self.limit_ = min(self.max_tokens, self.tokenizer_.model_max_length)
            self.n_truncated_ = sum(len(t) > self.limit_ for t in self._tokens(texts, spare=1))
            split = holdout(codes, self.validation, seed, twin_groups(texts))
            self._train(network.to(models.device()), self._tokens(texts), codes, *split, seed)
        self.network_ = network.cpu().eval()
        return self

    def predict_proba(self, X: Texts) -> Array:
        """The softmax of the network's outputs."""
        check_is_fitted(self, "network_")
        shares = self._shares(self.network_.to(models.device()), self._tokens(check_texts(X)))
        self.network_.cpu()
        return shares

    def _train(
        self, network: Any, tokens: Array, codes: Array, train: Array, held: Array, seed: int
    ) -> None:
        import torch
        from transformers import get_linear_schedule_with_warmup

        steps = self.epochs * -(-len(train) // self.batch_size)
        optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, int(WARM_UP * steps), steps)
        rng = np.random.RandomState(seed)
        self.history_: list[tuple[float, float]] = []
        with progress("Fine-tuning", range(steps)) as bar:
            for _ in range(self.epochs):
                network.train()
                for batch in self._batches(train, tokens, rng):
                    targets = torch.as_tensor(codes[batch], device=network.device)
                    with torch.autocast("cpu", enabled=models.fast_dtype() == "bfloat16"):
                        logits = self._logits(network, tokens[batch])
                    torch.nn.functional.cross_entropy(logits.float(), targets).backward()
                    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                    optimizer.step()
                    schedule.step()
                    optimizer.zero_grad()
                    bar.update()
                if len(held):
                    shares = self._shares(network, tokens[held])
                    loss = -np.log(shares[np.arange(len(held)), codes[held]]).mean()
                    self.history_.append((macro_f1(codes[held], shares.argmax(axis=1)), loss))
                    best = max(self.history_, key=lambda scores: (scores[0], -scores[1]))
                    if best == self.history_[-1]:
                        kept = deepcopy(network.state_dict())
                    elif best not in self.history_[-self.patience :]:
                        break
        if len(held):
            network.load_state_dict(kept)

    def _batches(self, rows: Array, tokens: Array, rng: Any) -> list[Array]:
        """Random batches of roughly like length, which spares most of the padding."""
        lengths = list(map(len, tokens[rows])) * rng.uniform(0.75, 1.25, len(rows))
        ordered = rows[np.argsort(lengths)]
        batches = [ordered[batch] for batch in gen_batches(len(rows), self.batch_size)]
        return shuffle(batches, random_state=rng)

    def _tokens(self, texts: list[str], spare: int = 0) -> Array:
        ids = self.tokenizer_(texts, truncation=True, max_length=self.limit_ + spare)["input_ids"]
        return np.fromiter(ids, dtype=object, count=len(ids))

    def _logits(self, network: Any, tokens: Array) -> Any:
        inputs = self.tokenizer_.pad({"input_ids": list(tokens)}, return_tensors="pt")
        return network(**inputs.to(network.device)).logits

    def _shares(self, network: Any, tokens: Array) -> Array:
        import torch

        order = np.argsort(list(map(len, tokens)), kind="stable")
        with torch.no_grad():
            batches = gen_batches(len(tokens), self.batch_size)
            logits = torch.cat([self._logits(network.eval(), tokens[order[b]]) for b in batches])
        return logits.cpu().double().softmax(dim=1).numpy()[np.argsort(order)]
