"""A text column's terms in ONNX: this mirrors `kernels.text.hash_terms`.

No standard operator can split a text into characters, so ONNX Runtime's `Tokenizer`
does that. The rest is arithmetic, on all rows' characters laid end to end.
"""

import numpy as np

from app.ml.export.graph import Graph
from app.ml.features.vocabulary import Vocabulary
from app.ml.kernels.hashing import FACTORS, HASH_BITS, PRIME
from app.ml.kernels.text import FIRST_GRAM_FACTOR, GRAMS, PAIR_FACTOR, WORD_PLACES
from app.ml.onnx_graph import INT64, Name, OnnxDocuments

_PADDING = "<>"  # It is no single character.
_END = 2**62


def read_documents(graph: Graph, texts: Name, vocabulary: Vocabulary) -> OnnxDocuments:
    op = graph.op
    rows, symbols = _symbols(graph, texts, vocabulary)
    word_rows, words = _words(graph, rows, symbols)
    pair_factors = [1, FACTORS[PAIR_FACTOR]]
    found = [(word_rows, words), _runs(graph, word_rows, words, pair_factors, 0)]
    for size in (3, 4) if vocabulary.kinds == GRAMS else ():
        factors = FACTORS[FIRST_GRAM_FACTOR:][:size].tolist()
        found.append(_runs(graph, rows, symbols, factors, size - 1))
    rows, hashes = (op("Concat", *parts, axis=0) for parts in zip(*found, strict=True))
    terms = op(
        "LabelEncoder",
        hashes,
        keys_tensor=np.append(vocabulary.hashes, PRIME).astype(np.int64),
        values_tensor=np.append(np.arange(len(vocabulary.hashes)), -1),
        default_tensor=np.array([-1]),
    )
    pairs = op("Add", op("Mul", rows, 2**HASH_BITS), terms)
    pairs = op("Unique", op("Compress", pairs, op("GreaterOrEqual", terms, 0)))
    return OnnxDocuments(op("Div", pairs, 2**HASH_BITS), op("Mod", pairs, 2**HASH_BITS))


def _symbols(graph: Graph, texts: Name, vocabulary: Vocabulary) -> tuple[Name, Name]:
    """Each character's row and symbol, with a separator at either end of a text."""
    op, space = graph.op, np.array([" "], object)
    # One more text, which has no terms, keeps the result a matrix if there is no row.
    texts = op("Concat", texts, np.array([""], object), axis=0)
    characters = op(
        "Tokenizer",
        op("StringConcat", op("StringConcat", space, texts), space),
        mark=0,
        mincharnum=1,
        pad_value=_PADDING,
        separators=[""],
    )
    keys = [*map(chr, vocabulary.characters.tolist()), _PADDING]
    symbols = op(
        "LabelEncoder",
        characters,
        keys_tensor=np.array(keys, object),
        values_tensor=np.append(vocabulary.symbols, -1).astype(np.int64),
        default_tensor=np.array([0]),
    )
    places = op("NonZero", op("GreaterOrEqual", symbols, 0))
    return op("Gather", places, 0), op("GatherND", symbols, op("Transpose", places))


def _words(graph: Graph, rows: Name, symbols: Name) -> tuple[Name, Name]:
    """Each word's row and hash."""
    op = graph.op
    before = op("Concat", [0], op("Slice", symbols, [0], [-1]), axis=0)
    stands_alone = op("BitwiseAnd", op("BitwiseOr", symbols, before), 1)
    begins = op("Or", op("Equal", before, 0), op("Equal", stands_alone, 1))
    begins, rows, symbols = (
        op("Compress", each, op("Greater", symbols, 0))
        for each in (begins, rows, symbols)
    )
    words = op("Sub", op("CumSum", op("Cast", begins, to=INT64), 0), 1)
    positions = op("Range", 0, op("Size", symbols), 1)
    firsts = op("Compress", positions, begins)
    places = op("Mod", op("Sub", positions, op("Gather", firsts, words)), WORD_PLACES)
    added = op("Mod", op("Mul", symbols, op("Gather", FACTORS, places)), PRIME)
    sums = op("ScatterElements", op("Mul", firsts, 0), words, added, reduction="add")
    return op("Compress", rows, begins), op("Mod", sums, PRIME)


def _runs(
    graph: Graph, rows: Name, items: Name, factors: list[int], offset: int
) -> tuple[Name, Name]:
    """The row and hash of each run of items. `factors` start at a run's last."""
    op, reach = graph.op, len(factors) - 1

    def shifted(values: Name, back: int) -> Name:
        return op("Slice", values, [reach - back], [-back or _END])

    total = graph.constant(offset)
    for back, factor in enumerate(factors):
        total = op("Add", total, op("Mul", shifted(items, back), factor))
    in_one_text = op("Equal", shifted(rows, 0), shifted(rows, reach))
    return (
        op("Compress", shifted(rows, 0), in_one_text),
        op("Compress", op("Mod", total, PRIME), in_one_text),
    )
