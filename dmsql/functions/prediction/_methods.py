"""Finds a method's algorithm, and the analyser for its words, when a call first needs them."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from dmsql_udfs.prediction.examples import Training
from dmsql_udfs.prediction.model_rows import Model, Part, Predictor
from dmsql_udfs.runtime.job import Job

if TYPE_CHECKING:
    from dmsql_udfs.text.analyser import Analyser


class Method(Protocol):
    """What each method's module has."""

    def fit(self, training: Training, job: Job) -> list[Part]: ...
    def load(self, model: Model) -> Predictor: ...


def method_named(name: str) -> Method:
    """The module of one of `CLASSIFIERS` and `REGRESSIONS`."""
    return cast(Method, import_module(f"dmsql_udfs.prediction.{name.removeprefix('regression_')}"))


def new_analyser(language: str, stop_words: Sequence[str] | None) -> "Analyser":
    """The analyser for a model's text columns."""
    from dmsql_udfs.text.analyser import Analyser

    return Analyser(language, stop_words)
