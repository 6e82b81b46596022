"""The kernel of `predict`."""

from functools import partial

import numpy as np
import pyarrow.compute as pc

from dmsql.engine.rows import Answer, Rows
from dmsql.engine.shapes import Kernel
from dmsql.engine.sql import literal
from dmsql.engine.stored import broken_seal, foreign_format
from dmsql.functions.prediction._methods import method_named, new_analyser
from dmsql.functions.prediction._reading import Reader
from dmsql.functions.prediction.stored_model import CLASSIFIERS, COLUMNS, MODEL, REGRESSIONS
from dmsql.functions.text.reading import LANGUAGE
from dmsql_udfs.errors import InputError
from dmsql_udfs.prediction.choosing import likeliest
from dmsql_udfs.prediction.model_rows import Malformed, Model, require
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.arrow import nan_as_null, to_arrow, to_numpy, validity


def kernel_of(stored: Rows, name: str) -> Kernel:
    """What answers a batch of rows with the model in the table `name`."""

    def refuse(rows: Rows) -> Answer:
        raise InputError(f"model {literal(name)} has no rows; train it on rows that have a target")

    if not len(stored):
        return refuse
    _check_seal(stored, name)
    try:
        return _loaded(stored)
    except Malformed as error:
        raise InputError(
            f"{literal(name)} is not as dmsql.train made it: {error}; train it again"
        ) from None


def _check_seal(stored: Rows, name: str) -> None:
    for found in pc.unique(stored.column("format")).to_pylist():
        if found != MODEL.tag:
            raise InputError(foreign_format(name, found or "NULL", MODEL.tag))
    firsts = stored.offsets[:-1]
    is_header = validity(pc.index_in(stored.column("kind"), to_arrow(["model"])))
    if (most := np.add.reduceat(is_header, firsts, dtype=np.int64).max()) > 1:
        raise InputError(
            f"{literal(name)} holds {most} models for the same rows; pass the partition_by that "
            "it was trained with, or select one model"
        )
    totals = np.add.reduceat(to_numpy(stored.column("digest")), firsts)
    if (stored.numbers("seal") != totals[stored.groups]).any():
        raise InputError(broken_seal(name, MODEL.tag))


def _loaded(stored: Rows) -> Kernel:
    columns = {name: stored.column(name) for name in [*COLUMNS, "position"]}
    model = Model(columns, stored.offsets, stored.job)
    methods = model.common("model", "description")
    require(len(methods) == 1 and methods[0] in CLASSIFIERS + REGRESSIONS, "its method is unknown")
    classifies = methods[0] in CLASSIFIERS
    require((model.class_sizes > 0) == classifies, "its classes don't suit its method")
    predictor, reader = method_named(methods[0]).load(model), _reader(model)
    firsts = model.classes.integers("position")[model.classes.offsets[:-1] if classifies else []]

    def classify(rows: Rows) -> Answer:
        shares = predictor(reader.read(rows.column("all"), rows.offsets, rows.job), rows.job)
        return _chosen(rows, shares, firsts, model.class_sizes)

    def regress(rows: Rows) -> Answer:
        values = predictor(reader.read(rows.column("all"), rows.offsets, rows.job), rows.job)
        return rows.added(value=nan_as_null(values[:, 0]))

    return classify if classifies else regress


def _reader(model: Model) -> Reader:
    languages, stop_words = (model.common("language", n) for n in ("description", "categories"))
    has_words = any(feature.type == "words" for feature in model.schema.features)
    require(len(languages) == has_words, "its language is missing")
    settings = (LANGUAGE.parse(languages[0]), stop_words[0]) if has_words else ("none", None)
    return Reader(model.schema, partial(new_analyser, *settings))


def _chosen(rows: Rows, shares: Floats, firsts: Ints, widths: Ints) -> Answer:
    best, probability, listed, has_gaps = likeliest(shares, rows.offsets, firsts, widths)
    valid = ~np.isnan(probability) if has_gaps else None
    return rows.added(
        best=to_arrow(best, valid),
        probability=to_arrow(probability, valid),
        shares=to_arrow(listed, valid),
    )
