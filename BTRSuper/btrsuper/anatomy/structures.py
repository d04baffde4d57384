"""The atlas's label numbers. The atlas is symmetric: a structure's side is the sign of its template x."""

from enum import IntEnum

from btrsuper.schema.terms import Horn


class Structure(IntEnum):
    FRONTAL_CORTEX = 1
    TEMPORAL_CORTEX = 2
    INSULAR_CORTEX = 3
    PARIETAL_CORTEX = 4
    OCCIPITAL_CORTEX = 5
    FRONTAL_WHITE_MATTER = 6
    TEMPORAL_WHITE_MATTER = 7
    INSULAR_WHITE_MATTER = 8
    PARIETAL_WHITE_MATTER = 9
    OCCIPITAL_WHITE_MATTER = 10
    HIPPOCAMPUS = 11
    AMYGDALA = 12
    CAUDATE_NUCLEUS = 13
    LENTIFORM_NUCLEUS = 14
    THALAMUS = 15
    HYPOTHALAMIC_REGION = 16
    INTERNAL_CAPSULE = 17
    GENU = 18
    CALLOSAL_BODY = 19
    SPLENIUM = 20
    BRAINSTEM = 21
    CEREBELLUM = 22
    FRONTAL_HORN = 23
    VENTRICULAR_BODY = 24
    ATRIUM = 25
    TEMPORAL_HORN = 26
    THIRD_VENTRICLE = 27
    FOURTH_VENTRICLE = 28
    SEPTUM_PELLUCIDUM = 29
    FALX = 30
    TENTORIUM = 31
    SUBARACHNOID_SPACE = 32

    @property
    def term(self) -> str:
        return self.name.lower().replace("_", " ")


CORTEX = tuple(Structure(number) for number in range(Structure.FRONTAL_CORTEX, Structure.OCCIPITAL_CORTEX + 1))
WHITE_MATTER = tuple(Structure(lobe + len(CORTEX)) for lobe in CORTEX)
CALLOSUM = (Structure.GENU, Structure.CALLOSAL_BODY, Structure.SPLENIUM)
HORNS = {
    Horn.FRONTAL: Structure.FRONTAL_HORN,
    Horn.BODY: Structure.VENTRICULAR_BODY,
    Horn.ATRIUM: Structure.ATRIUM,
    Horn.TEMPORAL: Structure.TEMPORAL_HORN,
}
VENTRICLES = (*HORNS.values(), Structure.THIRD_VENTRICLE, Structure.FOURTH_VENTRICLE)
