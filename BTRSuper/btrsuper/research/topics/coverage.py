"""Which columns of a cohort's table measure what a claim speaks of."""

from collections.abc import Iterable

from btrsuper.findings.registry import BY_KEY
from btrsuper.language.parsing import Claim, Topic

_BY_TOPIC = {
    Topic.COUNT: ("number_of_lesions",),
    Topic.SIZE: ("lesion_sizes_cm",),
    Topic.VOLUME: ("total_volume_ml",),
    Topic.SITE: ("tumour_location", "side_of_epicentre"),
    Topic.ENHANCING: ("enhancement_quality",),
    Topic.RIM: ("enhancement_thickness",),
    Topic.NON_ENHANCING: ("proportion_non_enhancing",),
    Topic.EDEMA: ("proportion_edema",),
    Topic.NECROSIS: ("proportion_necrosis",),
    Topic.SATELLITES: ("satellites",),
    Topic.FOCALITY: ("multifocal_or_multicentric",),
    Topic.ELOQUENCE: ("eloquent_brain",),
    Topic.SHIFT: ("max_shift",),
    Topic.EFFACEMENT: ("effaced_ventricles", "asymmetric_ventricles"),
    Topic.ASYMMETRY: ("asymmetric_ventricles",),
    Topic.ENLARGEMENT: ("enlarged_ventricles",),
}
_BY_DETAIL = {
    (Topic.SHARE, "enhancing"): "proportion_enhancing",
    (Topic.SHARE, "non-enhancing"): "proportion_non_enhancing",
    (Topic.SHARE, "edema"): "proportion_edema",
    (Topic.SHARE, "necrosis"): "proportion_necrosis",
    (Topic.CROSSING, "edema"): "edema_crosses_midline",
    (Topic.CROSSING, "enhancing"): "enhancing_crosses_midline",
    (Topic.CROSSING, "lesion"): "enhancing_crosses_midline",
    (Topic.CROSSING, "non-enhancing"): "non_enhancing_crosses_midline",
    (Topic.INVASION, "cortex"): "cortical_involvement",
    (Topic.INVASION, "ependyma"): "ventricular_invasion",
    (Topic.INVASION, "deep white matter"): "deep_white_matter_invasion",
    (Topic.FEATURE, "F8"): "cysts",
    (Topic.FEATURE, "F10"): "t1_flair_ratio",
    (Topic.FEATURE, "F12"): "enhancing_margin",
    (Topic.FEATURE, "F13"): "non_enhancing_margin",
}


def features_for(claims: Iterable[Claim]) -> frozenset[str]:
    found: set[str] = set()
    for claim in claims:
        found.update(_BY_TOPIC.get(claim.topic, ()))
        details = (claim.subject, claim.name.partition("=")[0])
        found.update(_BY_DETAIL[key] for detail in details if (key := (claim.topic, detail)) in _BY_DETAIL)
        if claim.topic is Topic.SHIFT and claim.name:
            found.add("level_of_max_shift")
    return frozenset(found)


def unmeasured_in(claims: Iterable[Claim]) -> frozenset[str]:
    """The subjects that the parser knows and no column measures, such as signal and the pattern of enhancement."""
    wanting = (claim for claim in claims if claim.topic not in (Topic.LESION, Topic.NOT_ASSESSED))
    return frozenset(_subject(claim) for claim in wanting if not features_for([claim]))


def _subject(claim: Claim) -> str:
    if claim.topic is Topic.FEATURE:
        return BY_KEY[claim.name.partition("=")[0]].title.lower()
    return claim.name if claim.topic is Topic.OTHER and claim.name else claim.topic.value
