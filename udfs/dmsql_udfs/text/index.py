"""The segments of a stored text index.

Each call that builds or refreshes adds one generation of segments. A document's latest generation
counts, and there it may be marked as deleted. Statistics are worked out over the documents that
count, so that scores don't depend on the index's history.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Ints
from dmsql_udfs.runtime.arrow import to_numpy, validity
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, require
from dmsql_udfs.text.analyser import Analyser
from dmsql_udfs.text.fingerprints import fingerprints_of
from dmsql_udfs.text.inverted import (
    read_lexicon,
    read_occurrences,
    read_postings,
    stored_inverted,
    stored_lexicon,
)
from dmsql_udfs.text.lsi import Space, fit_space, read_matrix, read_space, stored_space
from dmsql_udfs.text.packing import Reader, Stored, packed
from dmsql_udfs.text.searchers import (
    Documents,
    LatentSearcher,
    Searcher,
    SignatureSearcher,
    TermSearcher,
)
from dmsql_udfs.text.signatures import read_signatures, stored_signatures

_MODELS = {"inverted": ["bm25", "tfidf"], "signature": ["bm25"], "lsi": ["lsi"]}
_LARGEST_SEGMENT = 2**31 - 2**20


class Settings(NamedTuple):
    """What all the segments of an index agree on."""

    kind: str = "inverted"
    language: str = "english"
    stop_words: tuple[str, ...] | None = None
    components: int = 100

    def analyser(self) -> Analyser:
        """A new analyser that reads text as the index did."""
        return Analyser(self.language, self.stop_words)


class Changes(NamedTuple):
    """The documents of one new segment."""

    ids: pa.Array
    """As text."""
    sort_keys: pa.Array
    """Bytes that sort as the ids do in their own type."""
    texts: pa.Array
    """NULL marks a deleted document."""


class Index:
    """The segments of a stored index, of which there is at least one."""

    def __init__(self, segments: Sequence[Segment], job: Job) -> None:
        self._readers = [Reader(segment, job) for segment in segments]
        self._job = job
        self._generations = [_generation(segment) for segment in segments]
        self.generation = max(self._generations)
        self.settings = _settings(segments[0])
        if any(_settings(segment) != self.settings for segment in segments):
            raise InputError("the index mixes builds with different settings; build it again")
        if len(set(self._generations)) <= self.generation:
            raise InputError("the index lacks the rows of an earlier refresh; build it again")
        for reader in self._readers:
            if reader.segment.meta.get("stemmer") != Stemmer.version():
                self._check_stems(reader)

    def catalogue(self) -> tuple[pa.Array, Array, Flags]:
        """Each entry's id and fingerprint, and whether it is a document that counts."""
        ids = [reader.strings("ids") for reader in self._readers]
        fingerprints = np.concatenate(self._arrays("fingerprints", np.uint64))
        require([len(each) for each in ids] == self._sizes(), "ids")
        present = np.concatenate(self._arrays("present", np.uint8)) > 0
        every_id = pa.concat_arrays(ids)
        return every_id, fingerprints, present & self._latest(every_id)

    def space(self) -> Space:
        """The latent space of an LSI index."""
        holders = [reader for reader in self._readers if "loadings" in reader.segment.arrays]
        if len(holders) != 1:
            raise InputError("an LSI index must start from exactly one build; build it again")
        return read_space(holders[0])

    def searcher(self, model: str | None, positions: bool) -> tuple[pa.Array, Searcher]:
        """Each entry's id, and the decoded index. Boolean queries need `positions`."""
        kind, job = self.settings.kind, self._job
        if model not in (None, *_MODELS[kind]):
            choices = " or ".join(map(repr, _MODELS[kind]))
            raise InputError(
                f"model must be {choices} for an index of kind {kind!r}; got {model!r}"
            )
        ids, _, live = self.catalogue()
        parts = list(zip(self._readers, self._sizes(), strict=True))
        documents = Documents(live, self._ties())
        if kind == "lsi":
            space = self.space()
            width = space.loadings.shape[1]
            vectors = [read_matrix(reader, "vectors", size, width) for reader, size in parts]
            return ids, LatentSearcher(space, np.concatenate(vectors), documents)
        if kind == "signature":
            return ids, SignatureSearcher(job.map(lambda p: read_signatures(*p), parts), documents)
        job.reserve(sum(reader.count("gaps") for reader in self._readers) * 28, "the decoded index")
        postings = job.map(lambda part: read_postings(*part), parts)
        pairs = list(zip(self._readers, postings, strict=True)) if positions else []
        occurrences = job.map(lambda pair: read_occurrences(*pair), pairs)
        return ids, TermSearcher(postings, occurrences, documents, model or "bm25", job)

    def _check_stems(self, reader: Reader) -> None:
        """Snowball's rules change now and then, after which queries would miss some words."""
        if "words" not in reader.segment.arrays:
            return
        lexicon = read_lexicon(reader)
        words, terms = lexicon.words.to_pylist(), lexicon.terms.to_pylist()
        stems = self.settings.analyser().terms_of(words)
        for word, stem, term in zip(words, stems, lexicon.word_terms.tolist(), strict=True):
            if stem != terms[term]:
                raise InputError(
                    f"the index has {word!r} under {terms[term]!r}, which the installed "
                    f"PyStemmer {Stemmer.version()} stems to {stem!r}; build it again"
                )

    def _sizes(self) -> list[int]:
        return [len(reader.segment.array("present", np.uint8)) for reader in self._readers]

    def _arrays(self, name: str, dtype: type[np.generic]) -> list[Array]:
        arrays = [reader.segment.array(name, dtype) for reader in self._readers]
        require([len(array) for array in arrays] == self._sizes(), name)
        return arrays

    def _latest(self, ids: pa.Array) -> Flags:
        codes = to_numpy(pc.dictionary_encode(ids).indices)
        generations = np.repeat(self._generations, self._sizes())
        newest = np.zeros(len(ids), np.int64)
        np.maximum.at(newest, codes, generations)
        latest: Flags = generations == newest[codes]
        repeated = np.flatnonzero(np.bincount(codes[latest])[codes] > 1)
        if len(repeated):
            raise InputError(
                f"the index holds id {ids[repeated[0]].as_py()!r} twice; build it again, and "
                "add to it only with refresh, from one connection at a time"
            )
        return latest

    def _ties(self) -> Ints:
        sizes = zip(self._readers, self._sizes(), strict=True)
        keys = pa.concat_arrays([reader.binary("sort_keys", size) for reader, size in sizes])
        ties = np.empty(len(keys), np.int32)
        ties[to_numpy(pc.sort_indices(keys))] = np.arange(len(keys))
        return ties


class Builder:
    """Makes the segments of one generation. Threads may share it."""

    def __init__(self, settings: Settings, earlier: Index | None) -> None:
        self._settings = settings
        self._analyser = settings.analyser()
        self._generation = earlier.generation + 1 if earlier else 0
        self._space = earlier.space() if earlier and settings.kind == "lsi" else None

    def segment(self, changes: Changes, job: Job) -> bytes:
        """One segment. The first generation of an LSI index must come as a single one."""
        columns = {
            "ids": changes.ids,
            "sort_keys": changes.sort_keys,
            "fingerprints": fingerprints_of(changes.texts),
            "present": validity(changes.texts).astype(np.uint8),
            **self._contents(changes.texts, job),
        }
        origin = {"generation": self._generation, "stemmer": Stemmer.version()}
        content = packed(columns, self._settings._asdict() | origin, job)
        if len(content) > _LARGEST_SEGMENT:
            raise InputError("a segment would pass 2 GiB; lower components, or index fewer rows")
        return content

    def _contents(self, texts: pa.Array, job: Job) -> Stored:
        tokens = self._analyser.analyse(texts, job, singles=True)
        if self._settings.kind == "inverted":
            return stored_inverted(tokens)
        if self._settings.kind == "signature":
            return stored_signatures(tokens)
        space = self._space or fit_space(texts, self._analyser, self._settings.components, job)
        vectors = {"vectors": space.vectors(tokens, job).astype(np.float32)}
        return (
            vectors
            if self._space
            else vectors | stored_lexicon(tokens.lexicon) | stored_space(space)
        )


def _generation(segment: Segment) -> int:
    generation: Any = segment.meta.get("generation")
    require(isinstance(generation, int) and generation >= 0, "its generation")
    return int(generation)


def _settings(segment: Segment) -> Settings:
    meta: Any = segment.meta
    kind, language, words, components = map(meta.get, Settings._fields)
    require(kind in list(_MODELS) and isinstance(components, int), "its kind")
    require(language in ["none", *Stemmer.algorithms()], "its language")
    if words is not None:
        require(
            isinstance(words, list) and all(isinstance(w, str) for w in words), "its stop words"
        )
    return Settings(kind, language, None if words is None else tuple(words), components)
