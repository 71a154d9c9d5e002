import pytest

from faceaudit.diffusion.loading import find_diffusion
from faceaudit.engine.runtime import Runtime
from tests.diffusion.tiny import tiny_pipeline


@pytest.fixture(scope="session", params=[1, 2], ids=["sd1", "sd2"])
def model(request, tmp_path_factory):
    runtime = Runtime("cpu", "float32")
    folder = tiny_pipeline(tmp_path_factory.mktemp("diffusion"), version=request.param)
    return find_diffusion(folder, runtime, "").load(runtime)
