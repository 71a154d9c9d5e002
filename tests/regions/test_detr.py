import numpy as np
import torch
from safetensors.numpy import load_file
from transformers import DetrConfig, DetrForObjectDetection

from faceaudit.regions.people.detr import Detr


def test_it_gives_what_transformers_gives(tmp_path):
    torch.manual_seed(0)
    reference = DetrForObjectDetection(
        DetrConfig(num_labels=91, encoder_ffn_dim=32, decoder_ffn_dim=32)
    ).eval()
    for name, tensor in reference.state_dict().items():
        if tensor.ndim > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
        else:
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.2, 0.2)))
    reference.save_pretrained(tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (70, 100, 3), np.uint8)
    classes, corners = Detr(load_file(tmp_path / "model.safetensors"))(pixels)
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        theirs = reference(torch.tensor(scaled, dtype=torch.float32).permute(2, 0, 1)[None])
    np.testing.assert_allclose(classes, theirs.logits[0].softmax(1)[:, :-1], atol=1e-4)
    np.testing.assert_allclose(corners[:, 2:] - corners[:, :2], theirs.pred_boxes[0, :, 2:], atol=1e-4)
