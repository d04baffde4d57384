"""What a lesion's core is made of: the volume of each tissue, and its proportion of the whole abnormality."""

from btrsuper.findings.composition import judging
from btrsuper.findings.composition.declaring import proportion_finding, volume_finding
from btrsuper.findings.composition.wording import composition, whole_volume
from btrsuper.schema.claims import Topic
from btrsuper.schema.labels import Region

_ENHANCING = {Topic.ENHANCING: judging.enhancing, Topic.PATTERN: judging.pattern}

FINDINGS = (
    proportion_finding("F5", "enhancing", "Proportion enhancing", composition, _ENHANCING),
    proportion_finding(
        "F6",
        "non_enhancing",
        "Proportion non-enhancing tumour",
        composition,
        {Topic.NON_ENHANCING: judging.non_enhancing},
    ),
    proportion_finding("F7", "necrosis", "Proportion necrosis", composition, {Topic.NECROSIS: judging.necrosis}),
    volume_finding("core", "Volume of the core", "volume-core", Region.CORE, composition),
    volume_finding("enhancing", "Enhancing volume", "volume-enhancing", Region.ENHANCING, composition),
    volume_finding("non_enhancing", "Volume of non-enhancing tumour", "volume-solid", Region.CORE, composition),
    volume_finding("enclosed_necrosis", "Volume of necrosis", "volume-necrosis", Region.CORE, composition),
    volume_finding("whole", "Volume of the whole abnormality", "volume-whole", Region.WHOLE, whole_volume),
)
