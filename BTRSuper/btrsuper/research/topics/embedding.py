"""Claims as unit vectors, by sentence-transformers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from btrsuper.errors import InputError

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def embed(texts: Sequence[str], embedder: str) -> np.ndarray:
    """The model is downloaded on first use; the texts never leave this computer."""
    unique = sorted(set(texts))
    vectors = _model(embedder).encode(unique, normalize_embeddings=True, show_progress_bar=False)
    return vectors[np.searchsorted(np.array(unique, object), np.array(texts, object))]


@lru_cache(maxsize=1)
def _model(embedder: str) -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(embedder)
    except Exception as error:  # the hub, the network and the files each have errors of their own
        raise InputError(
            f"The embedding model {embedder} could not be loaded; go online once, or give its folder with --embedder."
        ) from error
