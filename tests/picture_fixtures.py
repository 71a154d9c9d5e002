"""Fixtures for the tests of redacting and of auditing pictures."""

from functools import partial

import cv2
import numpy as np
import pytest

import faceaudit
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.text.detect import TextDetector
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


@pytest.fixture(autouse=True)
def no_text(request, monkeypatch):
    """Drawn faces have no text, and seeking it would take most of a test's time. A test asks for `text` to have it."""
    if "text" not in request.fixturenames:
        monkeypatch.setattr(TextDetector, "find", lambda *_, **__: [])


@pytest.fixture(autouse=True)
def short_fine_tuning(monkeypatch):
    """It takes seconds, and only one test is about what it learns."""
    monkeypatch.setattr("faceaudit.audits.reidentification.attackers.adapted._STEPS", 4)


@pytest.fixture
def text():
    """See `no_text`."""


@pytest.fixture
def people(monkeypatch):
    """In place of DETR: pure blue is a person, and pure yellow a dog. It lists the size of each picture it is shown."""
    shown = []

    def network(pixels):
        shown.append(pixels.shape[:2])
        classes, corners = np.zeros((2, 91)), np.zeros((2, 4))
        for query, (label, colour) in enumerate([(1, (0, 0, 255)), (18, (255, 255, 0))]):
            near = np.abs(pixels - np.array(colour)).max(axis=2) < 40
            left, top, width, height = cv2.boundingRect(near.astype(np.uint8))
            classes[query, label] = 0.99 * (width > 0)
            corners[query] = np.divide((left, top, left + width, top + height), pixels.shape[1::-1] * 2)
        return classes, corners

    monkeypatch.setattr("faceaudit.regions.people.detect.load_network", lambda: network)
    return shown
