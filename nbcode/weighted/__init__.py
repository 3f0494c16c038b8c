"""Naive Bayes with fitted weights.

`model` holds the estimator and its two-stage fit. `encoders` count each feature's leave-one-out
evidence, `design` builds the design matrix, `screening` finds duplicates, interactions and the
probability of any signal, and `regression` solves for the weights and coefficients.
"""

from nbcode.weighted.model import WeightedNaiveBayes

__all__ = ["WeightedNaiveBayes"]
