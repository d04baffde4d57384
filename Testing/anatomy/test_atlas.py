import numpy as np
import pytest

from btrsuper.anatomy.atlas import Layer, layer, look_up
from btrsuper.anatomy.structures import Structure
from btrsuper.preparation.template import template
from btrsuper.schema.terms import Eloquence, Location


@pytest.mark.parametrize("name", Layer)
def test_layers_are_symmetric_about_x_0_on_the_template_grid(name):
    labels = layer(name)
    assert labels.grid.matches(template().grid)
    assert np.array_equal(labels.array, labels.array[::-1])
    assert labels.grid.axis_mm(0).mean() == 0


def test_every_structure_is_there():
    assert set(np.unique(layer(Layer.STRUCTURES).array)) == {0, *Structure}


@pytest.mark.parametrize(
    ("mni_mm", "structure", "location"),
    [
        ((25, 2, 2), Structure.LENTIFORM_NUCLEUS, Location.BASAL_GANGLIA),
        ((13, 12, 10), Structure.CAUDATE_NUCLEUS, Location.BASAL_GANGLIA),
        ((11, -19, 8), Structure.THALAMUS, Location.THALAMUS),
        ((28, -20, -16), Structure.HIPPOCAMPUS, Location.TEMPORAL),
        ((0, -26, -34), Structure.BRAINSTEM, Location.BRAINSTEM),
        ((28, -62, -38), Structure.CEREBELLUM, Location.CEREBELLUM),
        ((0, 26, 6), Structure.GENU, Location.CORPUS_CALLOSUM),
        ((0, -36, 14), Structure.SPLENIUM, Location.CORPUS_CALLOSUM),
        ((39, 6, -2), Structure.INSULAR_CORTEX, Location.INSULAR),
        ((22, 38, 14), Structure.FRONTAL_WHITE_MATTER, Location.FRONTAL),
        ((24, -52, 38), Structure.PARIETAL_WHITE_MATTER, Location.PARIETAL),
        ((22, -86, 6), Structure.OCCIPITAL_WHITE_MATTER, Location.OCCIPITAL),
        ((22, -12, 8), Structure.INTERNAL_CAPSULE, None),
        ((0, 8, 12), Structure.SEPTUM_PELLUCIDUM, None),
        ((0, -44, -32), Structure.FOURTH_VENTRICLE, None),
        ((0, 40, 40), Structure.FALX, None),
    ],
)
def test_well_known_coordinates(mni_mm, structure, location):
    assert look_up(Layer.STRUCTURES, np.array([mni_mm]))[0] == structure
    assert location in (None, list(Location)[look_up(Layer.LOCATIONS, np.array([mni_mm]))[0] - 1])


def test_eloquent_areas():
    broca, wernicke, hand_knob, calcarine = (-52, 16, 14), (-58, -42, 12), (-37, -18, 58), (-8, -82, 6)
    found = look_up(Layer.ELOQUENCE, np.array([broca, wernicke, hand_knob, calcarine]))
    assert [list(Eloquence)[number - 1] for number in found] == list(Eloquence)
