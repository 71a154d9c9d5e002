"""Fixtures for the tests of redacting and of auditing pictures."""

from functools import partial

import pytest

import faceaudit
from faceaudit.regions.faces.detect import FaceDetector
from tests.people import MARKS, write_detector, write_people, write_recognizer


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("gallery"))


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("probes"), photos=[9])


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("detector") / "noses.onnx")


@pytest.fixture
def plain_search(monkeypatch):
    """The test detector's boxes have one size, so it would find each face again in an enlarged picture."""
    for module in ("pictures", "bare_frames"):
        monkeypatch.setattr(f"faceaudit.inspection.{module}.detect_exhaustively", FaceDetector.detect)


@pytest.fixture(scope="session")
def event_models(tmp_path_factory):
    """For `write_event`'s pictures."""
    folder = tmp_path_factory.mktemp("event-models")
    return {
        "detector": write_detector(folder / "d.onnx", marks=MARKS),
        "recognizer": write_recognizer(folder / "r.onnx"),
    }


@pytest.fixture
def audit(detector, tmp_path, plain_search):
    return partial(
        faceaudit.redact_test,
        released=tmp_path / "out",
        originals=tmp_path / "in",
        detector=detector,
        quick=True,
    )
