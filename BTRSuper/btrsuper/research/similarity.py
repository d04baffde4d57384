"""Similarity of wording and meaning, from the packages that define each measure."""

from importlib import import_module
from types import ModuleType

from btrsuper.errors import InputError
from btrsuper.extras import require

Columns = dict[str, list[float]]


def lexical(drafts: list[str], references: list[str]) -> Columns:
    """Sentence-level BLEU by sacreBLEU, in lower case and from 0 to 1; ROUGE F1 by rouge-score, with stemming."""
    pairs, columns = list(zip(drafts, references, strict=True)), {}
    for order in (1, 2):
        bleu = _package("sacrebleu", "score").BLEU(lowercase=True, max_ngram_order=order, effective_order=True)
        columns[f"bleu_{order}"] = [bleu.sentence_score(draft, [true]).score / 100 for draft, true in pairs]
    rouge = _package("rouge_score.rouge_scorer", "score").RougeScorer(["rouge1", "rouge2"], use_stemmer=True)
    found = [rouge.score(true, draft) for draft, true in pairs]
    return columns | {f"rouge_{order}": [one[f"rouge{order}"].fmeasure for one in found] for order in (1, 2)}


def bertscore(drafts: list[str], references: list[str], model: str) -> Columns:
    """F1, not rescaled."""
    package = _package("bert_score", "semantic")
    if model not in package.utils.model2layers:
        raise InputError(f"BERTScore has no setting for {model}; name a model that it lists, such as roberta-large.")
    return {"bertscore": package.score(drafts, references, model_type=model)[2].tolist()}


def ratescore(drafts: list[str], references: list[str]) -> Columns:
    scores = _package("RaTEScore", "semantic").RaTEScore(use_gpu=False).compute_score(drafts, references)
    return {"ratescore": [float(score) for score in scores]}


def _package(name: str, extra: str) -> ModuleType:
    require(extra, name.partition(".")[0])
    return import_module(name)
