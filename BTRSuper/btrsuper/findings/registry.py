"""Every finding, in the order in which the Findings word them."""

from btrsuper.findings import (
    compartment,
    composition,
    crossing,
    cysts,
    diffusion,
    eloquence,
    enhancement,
    extent,
    focality,
    haemorrhage,
    infiltration,
    invasion,
    location,
    midline,
    oedema,
    resection,
    satellites,
    size,
    ventricles,
)
from btrsuper.findings.declaration import Finding, Scope
from btrsuper.schema.vasari import VASARI_KEYS

FINDINGS: tuple[Finding, ...] = (
    *location.FINDINGS,
    *compartment.FINDINGS,
    *size.FINDINGS,
    *composition.FINDINGS,
    *enhancement.FINDINGS,
    *invasion.FINDINGS,
    *eloquence.FINDINGS,
    *oedema.FINDINGS,
    *extent.FINDINGS,
    *satellites.FINDINGS,
    *crossing.FINDINGS,
    *cysts.FINDINGS,
    *infiltration.FINDINGS,
    *haemorrhage.FINDINGS,
    *diffusion.FINDINGS,
    *focality.FINDINGS,
    *resection.FINDINGS,
    *midline.FINDINGS,
    *ventricles.FINDINGS,
)

BY_KEY = {finding.key: finding for finding in FINDINGS}
VASARI = tuple(BY_KEY[key] for key in VASARI_KEYS)
BEYOND_VASARI = tuple(finding for finding in FINDINGS if not finding.in_vasari)
OF_A_LESION = tuple(finding for finding in (*VASARI, *BEYOND_VASARI) if finding.scope is Scope.LESION)
OF_THE_STUDY = tuple(finding for finding in (*VASARI, *BEYOND_VASARI) if finding.scope is Scope.STUDY)
