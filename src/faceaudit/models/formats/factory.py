"""`package.module:function`: the user's own code returns a ready network, or any callable."""

from pathlib import Path

from faceaudit.errors import InputError
from faceaudit.models.architectures import run_factory
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Input


def load(path: Path, options: ModelOptions) -> Model:
    network = run_factory(str(path), options.trust_model)
    if not callable(network):
        raise InputError(f"{path} returned {type(network).__name__}. It must return a module or a callable.")
    return Model(network, Input(role="model", name=str(path), sha256=None, files=0), "factory")
