"""What a lesion's core is made of, and so what it is called."""

from dataclasses import dataclass

from btrsuper.findings.phrases import HYPERINTENSITY
from btrsuper.findings.subject import Subject
from btrsuper.schema.terms import T2_WEIGHTED
from btrsuper.schema.vasari import PROPORTIONS, is_present

MASS_MM = 20  # from this size a lesion is called a mass
RING_SHARE, SPARSE_SHARE, SOLID_SHARE = 0.15, 0.2, 0.85  # of the core: necrotic; enhancing at most; enhancing at least
CORE_PARTS = {"F5": "enhancing", "F6": "non_enhancing", "F7": "enclosed_necrosis"}  # proportions, and their volumes

_TYPICAL_SHARE = dict(zip(PROPORTIONS, (0, 0.025, 0.2, 0.5, 0.8, 0.975, 1), strict=True))


@dataclass(frozen=True)
class Makeup:
    """In millilitres. Where the reader's proportion has replaced a volume, one that is typical of it stands in."""

    enhancing: float
    solid: float
    necrotic: float
    seen_to_enhance: bool  # by the reader, whatever was segmented

    @classmethod
    def of(cls, subject: Subject) -> "Makeup":
        volumes = subject.lesion.volumes_ml
        if volumes.core is None:
            return cls(0, 0, 0, False)
        amounts = []
        for key, part in CORE_PARTS.items():
            volume_ml = getattr(volumes, part)
            if volume_ml is None:
                volume_ml = _TYPICAL_SHARE.get(str(subject.given(key)), 0) * volumes.outlined
            amounts.append(volume_ml if is_present(volume_ml, volumes.focus) else 0)
        enhancing, solid, necrotic = amounts
        return cls(enhancing, solid, necrotic, seen_to_enhance=volumes.enhancing is None)

    @property
    def core(self) -> float:
        return self.enhancing + self.solid + self.necrotic

    @property
    def ring(self) -> bool:
        return self.enhancing > 0 and self.necrotic >= max(RING_SHARE * self.core, self.solid)

    @property
    def sparse(self) -> bool:
        return not self.ring and 0 < self.enhancing < SPARSE_SHARE * self.core


def described(subject: Subject, small: str) -> str:
    """Such as "ring-enhancing mass". `small` is the noun for what is too small to be a mass."""
    lesion, provenance, makeup = subject.lesion, subject.result.provenance, Makeup.of(subject)
    if lesion.volumes_ml.core is None:  # undivided: it may hold a mass, and that may enhance
        if provenance.segmentation == "mask":
            return "area of abnormality"
        seen_on_t2 = provenance.series.keys() & set(T2_WEIGHTED)
        return "area of abnormal T2/FLAIR signal" if seen_on_t2 else "area of abnormal signal"
    if makeup.seen_to_enhance and not makeup.enhancing:
        pattern = "enhancing"
    elif not makeup.core:
        return f"area of {HYPERINTENSITY}"
    elif not makeup.enhancing or makeup.sparse:
        pattern = "predominantly non-enhancing" if makeup.sparse else "non-enhancing"
    elif makeup.ring:
        pattern = "ring-enhancing"
    else:
        pattern = "enhancing" if makeup.enhancing >= SOLID_SHARE * makeup.core else "heterogeneously enhancing"
    large = lesion.size_mm and lesion.size_mm.longest >= MASS_MM
    return f"{pattern} {'mass' if large else small}"


def is_the_lesion(subject: Subject, tissue: str) -> bool:
    """Whether a claim about this tissue is one about the lesion. A lesion with no core is its hyperintensity."""
    core = subject.lesion.volumes_ml.core
    return tissue == "lesion" or (tissue == "edema" and core is not None and not (core and Makeup.of(subject).core))
