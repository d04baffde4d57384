from functools import cache
from btrsuper.files import DATA
from btrsuper.imaging.reading import read_image
from btrsuper.imaging.volume import Volume
@cache
def template() -> Volume:
    return read_image(DATA / "atlas" / "template.nii.gz").volume
