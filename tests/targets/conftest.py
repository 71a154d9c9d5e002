from functools import partial

import pytest

from tests.snapshots import audit_snapshots


@pytest.fixture(scope="session")
def audit(snapshots):
    return partial(audit_snapshots, snapshots)
