"""What a cohort run is asked to do: its cases, and the settings that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from btrsuper.language.llm.client import Server
from btrsuper.schema.terms import Scan

MARKER = "cohort.json"
INDEX, FEATURES, FAILURES = "index.html", "features.csv", "failures.csv"
LESIONS, DICTIONARY, METHODS = "lesions.csv", "dictionary.csv", "methods.md"  # `score` would take a .txt for a draft
DATASET, DATASET_CARD, CLINICAL_REPORTS = "dataset.jsonl", "README.md", "clinical_reports.json"
COHORT_FILES = (
    MARKER,
    INDEX,
    FEATURES,
    LESIONS,
    DICTIONARY,
    METHODS,
    FAILURES,
    DATASET,
    DATASET_CARD,
    CLINICAL_REPORTS,
)


@dataclass(frozen=True)
class Case:
    """`name` is its id and the name of its output folder. The rest is as `analyze` takes it, with absolute paths."""

    name: str
    study: Path | None = None
    scans: Mapping[Scan, Path] = field(default_factory=dict)
    mask: Path | None = None
    labels: str | None = None
    about: Mapping[str, str | float] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    out: Path
    masks: bool
    labels: str | None
    weights: Path | None
    weights_digest: str  # with the mirroring
    mirror: bool
    device: str
    server: Server | None
    examples: tuple[str, ...]
    prompt: str
    version: str
