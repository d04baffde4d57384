"""The bundled template, which defines the head's axes and on whose grid the atlas lies."""

from functools import cache

from btrsuper.files import DATA
from btrsuper.formats.reading import read_image
from btrsuper.imaging.volume import Volume

FOLDER = DATA / "atlas"


@cache
def template() -> Volume:
    """The ICBM152 2009a symmetric T1 brain. Its midline is x = 0."""
    return read_image(FOLDER / "template.nii.gz").volume
