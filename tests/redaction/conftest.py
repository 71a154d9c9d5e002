import pytest

from tests.redaction.people import write_detector, write_people


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("gallery"))


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("probes"), photos=[9])


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("detector") / "noses.onnx")
