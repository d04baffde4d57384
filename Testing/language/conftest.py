import pytest

from btrsuper import override
from phantoms import RING, result_of


@pytest.fixture(scope="session")
def shifted_ring():
    """A ring-enhancing right frontal mass of 35 x 23 x 17 mm, with 7.2 mm of leftward shift and one effaced horn."""
    return override(result_of(RING), {"shift_mm": 7.2, "direction": "leftward", "effaced": ["right frontal horn"]})
