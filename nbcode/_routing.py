"""Pass `sample_weight` and `groups` to any scikit-learn classifier, with or without routing."""

from collections.abc import Iterator

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter
lazy from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
lazy from sklearn.pipeline import Pipeline

from nbcode._typing import Indices, Vector


class GroupsConsumerMixin:
    """Request `groups` in `fit` by default, as scikit-learn's group splitters do in `split`."""

    __metadata_request__fit = {"groups": True}


def iterate_layers(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield `model`, and then each classifier nested in it, such as a pipeline's last step."""
    yield model
    if isinstance(model, Pipeline):
        yield from iterate_layers(model[-1])
    elif not isinstance(model, OneVsRestClassifier | OneVsOneClassifier):  # they recode classes
        for name, value in model.get_params(deep=False).items():
            if name in ("model", "estimator") and hasattr(value, "get_params"):
                yield from iterate_layers(value)


def fit_clone(
    model: BaseEstimator,
    X: object,
    y: object,
    sample_weight: Vector | None = None,
    groups: Indices | None = None,
) -> BaseEstimator:
    """Return a clone of `model`, fitted with the weights and groups passed to the right layer.

    `groups` is omitted if nothing in `model` uses it, or if these rows are all of one group.
    `sample_weight` would change any fit, so a model that cannot take it raises `ValueError`.

    >>> from sklearn.dummy import DummyClassifier
    >>> pipeline = Pipeline([("classifier", DummyClassifier())])
    >>> fit_clone(pipeline, [[0], [0]], [0, 1], np.array([1.0, 3.0]))[-1].class_prior_
    array([0.25, 0.75])
    """
    arguments: dict[str, Vector | Indices] = {}
    if sample_weight is not None:
        if not (keyword := find_fit_keyword(model, "sample_weight")):
            name = type([*iterate_layers(model)][-1]).__name__
            raise ValueError(f"{name} takes no sample_weight, so none can be given.")
        arguments[keyword] = sample_weight
    if groups is not None and np.ptp(groups) and (keyword := find_fit_keyword(model, "groups")):
        arguments[keyword] = groups
    return clone(model).fit(X, y, **arguments)


def find_fit_keyword(model: BaseEstimator, name: str) -> str | None:
    """Return the keyword of `model.fit` that reaches the fit parameter `name`, if there is one."""
    routing = get_routing_for_object(model) if get_config()["enable_metadata_routing"] else None
    if isinstance(routing, MetadataRouter):
        # A router that is given weights which nothing requests raises an error that says so.
        return name if name == "sample_weight" or routing.consumes("fit", [name]) else None
    prefix = ""
    for layer in iterate_layers(model):
        if has_fit_parameter(layer, name):
            return prefix + name
        if name == "groups" and hasattr(layer, "cv"):  # a search gives them only to its splitter
            is_used = get_routing_for_object(layer.cv).consumes("split", [name])
            return prefix + name if is_used else None
        if isinstance(layer, Pipeline):
            prefix += f"{layer.steps[-1][0]}__"
        elif name == "groups":
            break
    return None
