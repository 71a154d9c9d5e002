"""Everything that a torch module returns, for the audit of its other outputs."""

from typing import Any

import numpy as np
import torch

from faceaudit.engine.torch_backend import TorchBackend, normalised
from faceaudit.models.model import Preprocessing


class TorchOutputs(TorchBackend):
    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> Any:
        network = self._forms[False]
        with torch.inference_mode():
            uploaded = torch.from_numpy(pixels).to(self.torch_device).permute(0, 3, 1, 2)
            return network(normalised(uploaded / 255, preprocessing).contiguous(memory_format=self.layout))
