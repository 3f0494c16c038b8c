"""The code behind Counted Twice, a book about naive Bayes."""

# Nothing is loaded until it is used. The modules are attributes, as in `nbcode.plots.histogram`.
# ruff: noqa: F401
lazy import nbcode.compare as compare
lazy import nbcode.plots as plots
lazy import nbcode.repairs as repairs
lazy import nbcode.scores as scores
lazy import nbcode.structure as structure
lazy import nbcode.tally as tally
lazy from nbcode.dependence import dependence_table
lazy from nbcode.explain import plot_column, plot_evidence
lazy from nbcode.jury import Jury
lazy from nbcode.naive_bayes import NaiveBayes
lazy from nbcode.scorecard import ScorecardClassifier
lazy from nbcode.storage import load, save
lazy from nbcode.weighted import WeightedNaiveBayes
lazy from nbcode.witnesses import count_witnesses

__version__ = "0.3.0"
__all__ = [
    "Jury",
    "NaiveBayes",
    "ScorecardClassifier",
    "WeightedNaiveBayes",
    "count_witnesses",
    "dependence_table",
    "load",
    "plot_column",
    "plot_evidence",
    "save",
]
