from functools import partial

import pytest

import faceaudit


@pytest.fixture
def audit(detector, tmp_path, plain_search):
    return partial(
        faceaudit.redact_test,
        released=tmp_path / "out",
        originals=tmp_path / "in",
        detector=detector,
        quick=True,
    )
