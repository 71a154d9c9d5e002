import pytest


@pytest.fixture(scope="session")
def village(tmp_path_factory):
    from tests.village import write_village

    return write_village(tmp_path_factory.mktemp("village"))
