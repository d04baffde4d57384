import pytest

from btrsuper.segmentation.inputs import Stage
from btrsuper.training.examples import find_examples
from btrsuper.training.shelf import stock


@pytest.fixture(scope="session")
def root(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    (folder / "Jane Doe").symlink_to(synthetic)
    return folder


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def entries(root, cache):
    """The synthetic study, prepared for each stage."""
    return {stage: stock(find_examples([root]), None, cache, stage, lambda message: None)[0] for stage in Stage}
