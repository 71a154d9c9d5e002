"""The state of an unfinished training run, saved after every epoch."""

import io
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from faceaudit.data.output import atomic
from faceaudit.errors import InputError, first_line, some
from faceaudit.execution.distributed import is_main
from faceaudit.execution.progress import note

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    settings: dict[str, str]  # what must be the same for a run to go on from it

    def restore(self, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Load the last checkpoint, if any, and return the number of finished epochs."""
        if not self.path.exists():
            return 0
        try:
            saved = torch.load(self.path, "cpu", weights_only=True)
            version, settings = saved["format_version"], saved["settings"]
        except Exception as error:
            raise InputError(
                f"{self.path} is no usable checkpoint ({first_line(error)}). Delete it to start again."
            ) from error
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer faceaudit. Upgrade faceaudit.")
        if changed := [name for name in self.settings if settings.get(name) != self.settings[name]]:
            raise InputError(
                f"{self.path} is from an unfinished run that differs in: {some(changed)}. Repeat that run's "
                "command to finish it, or delete the file to start again."
            )
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        note(f"Resuming after epoch {saved['epochs']}.")
        return int(saved["epochs"])

    def save(self, network: nn.Module, optimiser: torch.optim.Optimizer, epochs: int) -> None:
        if not is_main():
            return
        header = {"format_version": FORMAT_VERSION, "settings": self.settings, "epochs": epochs}
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
        # Through memory, because torch's own writer reports a full disk as an internal error.
        buffer = io.BytesIO()
        torch.save(header | state, buffer)
        with atomic(self.path) as draft:
            draft.write_bytes(buffer.getbuffer())
