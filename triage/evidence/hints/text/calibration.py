"""Fits the text model's weights and probabilities by predicting recent examples from older ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit, logsumexp, softmax

from triage.evidence.hints.text.corpus import NO_LABEL, BugFeatures, Corpus, Flags, Floats, Integers

_TRIALS = 1000
# A model is used for a while between trainings, so trials see only examples before their block.
_BLOCKS = 4
_TOP_GUESSES = 3
_MAX_SHARE = 0.999
# Components get split and renamed, so real predictions do worse than the trials.
_DRIFT_SLOPE, _DRIFT_OFFSET = 0.76, -0.36


@dataclass(frozen=True)
class Calibration:
    """The fitted parameters. The defaults suit Mozilla's bugs, and serve as the prior."""

    # One for each of `BugFeatures.signals`.
    weights: tuple[float, ...] = (10.0, 8.0, 10.0, 0.1)
    # The score of "a component that no example has".
    novelty: float = 4.0
    # Coefficients for the log-odds that a guess is right: its share's logit, a constant, `backing`.
    trust: tuple[float, ...] = (0.7, -0.5, 0.0, 0.0, 0.0)
    # A per-component offset to those log-odds, from how often its guesses were right.
    records: tuple[float, ...] = ()

    @classmethod
    def learn(cls, corpus: Corpus) -> Self:
        trials = list(_trials(corpus))
        if not trials:
            return cls(records=(0.0,) * len(corpus.components))
        signals, backing, known, truths = map(np.array, zip(*trials, strict=True))
        *weights, novelty = _fit_weights(signals, known, truths)
        shares = softmax(_scores(signals, known, np.array([*weights, novelty])), axis=1)[:, :-1]
        best = np.argsort(-shares, axis=1)[:, :_TOP_GUESSES]
        offered = np.take_along_axis(known, best, axis=1)
        trial, guess = np.nonzero(offered)[0], best[offered]
        features = _features(shares[trial, guess], backing[trial, guess])
        fitted = _fit_trust(features, guess, guess == truths[trial], len(corpus.components))
        return cls(tuple(weights), novelty, *fitted)

    def ranked(self, evidence: BugFeatures) -> list[tuple[int, float]]:
        """Return the known components with their probabilities, best first."""
        scores = _scores(evidence.signals, evidence.known, np.array([*self.weights, self.novelty]))
        order = np.argsort(-scores[:-1], kind="stable")[: evidence.known.sum()]
        features = _features(softmax(scores)[order], evidence.backing[order])
        log_odds = features @ self.trust + np.array(self.records)[order]
        chances = expit(_DRIFT_SLOPE * log_odds + _DRIFT_OFFSET)
        # Only one of them can be right.
        chances /= max(1, chances[:_TOP_GUESSES].sum())
        # The shares select the top components, and the probabilities order them.
        first = np.argsort(-chances[:_TOP_GUESSES], kind="stable")
        order[:_TOP_GUESSES], chances[:_TOP_GUESSES] = order[first], chances[first]
        return list(zip(order.tolist(), np.minimum.accumulate(chances).tolist(), strict=True))


def _trials(corpus: Corpus) -> Iterator[tuple[Floats, Floats, Flags, int]]:
    labelled = np.flatnonzero(corpus.labels != NO_LABEL)
    first = len(labelled) - min(_TRIALS, len(labelled) // 2)
    for block in np.array_split(np.arange(first, len(labelled)), _BLOCKS):
        for example in labelled[block]:
            row, time = corpus.rows[example], corpus.times[example]
            yield *corpus.evidence(row, time, labelled[: block[0]]), corpus.labels[example]


def _scores(signals: Floats, known: Flags, parameters: Floats) -> Floats:
    """Return a score for each component, and a last one for "any other"."""
    scores = np.where(known, signals @ parameters[:-1], -np.inf)
    return np.concatenate([scores, np.full((*scores.shape[:-1], 1), parameters[-1])], axis=-1)


def _features(shares: Floats, backing: Floats) -> Floats:
    return np.column_stack(
        [logit(np.clip(shares, 1e-12, _MAX_SHARE)), np.ones(len(shares)), backing]
    )


def _fit_weights(signals: Floats, known: Flags, truths: Integers) -> list[float]:
    """Fit a conditional logit: the weights that make the true components most likely."""
    trials = np.arange(len(truths))
    outcomes = np.where(known[trials, truths], truths, -1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        scores = _scores(signals, known, parameters)
        totals = logsumexp(scores, axis=1)
        errors = np.exp(scores - totals[:, None])
        errors[trials, outcomes] -= 1
        slopes = np.append(np.tensordot(errors[:, :-1], signals), errors[:, -1].sum())
        return (totals - scores[trials, outcomes]).sum(), slopes

    usual = [*Calibration.weights, Calibration.novelty]
    least = [0.0] * len(Calibration.weights) + [-np.inf]
    return _fit(loss, usual, spread=[3, 3, 3, 0.5, 2], least=least)


def _fit_trust(
    features: Floats, guesses: Integers, right: Flags, components: int
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Fit a logistic regression on the top guesses, whose raw shares are overconfident."""
    size = len(Calibration.trust)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_odds = features @ parameters[:size] + parameters[size:][guesses]
        errors = expit(log_odds) - right
        value = -log_expit(np.where(right, log_odds, -log_odds)).sum()
        return value, np.append(errors @ features, np.bincount(guesses, errors, components))

    fitted = _fit(
        loss,
        usual=[*Calibration.trust] + [0.0] * components,
        spread=[0.3, 0.5, 0.3, 1.5, 1.5] + [0.5] * components,
        least=[0.1, -np.inf, -np.inf, 0, 0] + [-np.inf] * components,
    )
    return tuple(fitted[:size]), tuple(fitted[size:])


def _fit(
    loss: Callable[[Floats], tuple[float, Floats]],
    usual: list[float],
    spread: list[float],
    least: list[float],
) -> list[float]:
    """Minimise the loss under a normal prior centred on `usual`."""
    centre, scale = np.array(usual), np.array(spread)

    def with_prior(steps: Floats) -> tuple[float, Floats]:
        value, slopes = loss(centre + scale * steps)
        return value + float(steps @ steps) / 2, scale * slopes + steps

    bounds = [(bound, None) for bound in (np.array(least) - centre) / scale]
    found = minimize(with_prior, np.zeros(len(usual)), jac=True, method="L-BFGS-B", bounds=bounds)
    return [float(value) for value in centre + scale * found.x]
