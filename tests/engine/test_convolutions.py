import copy
from functools import partial

import pytest
import torch
from torch import nn
from torchvision.models import mobilenet_v3_small
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

from faceaudit.engine.convolutions import FusedConvolution, fuse_convolutions
from faceaudit.engine.optimisation import traced

x86 = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs an x86 CPU"
)


def fused(network):
    graph = traced(copy.deepcopy(network)).to(memory_format=torch.channels_last)
    fuse_convolutions(graph)
    return graph


NETWORKS = {
    "resnet": partial(ResNet, BasicBlock, [2, 2, 1, 1]),
    "resnext": partial(ResNet, Bottleneck, [2, 1, 1, 1], groups=8, width_per_group=4),
    "mobilenet": mobilenet_v3_small,
}


@x86
@pytest.mark.parametrize("name", NETWORKS)
def test_a_fused_network_gives_the_same_outputs_at_any_size(name):
    torch.manual_seed(0)
    network = NETWORKS[name](num_classes=5).eval()
    graph = fused(network)
    assert not any(isinstance(layer, nn.Conv2d) for layer in graph.modules())
    with torch.inference_mode():
        for shape in ((1, 3, 32, 32), (3, 3, 72, 104), (2, 3, 40, 40)):
            pixels = torch.randn(shape)
            expected = network(pixels)
            torch.testing.assert_close(graph(pixels), expected, rtol=0, atol=1e-4 * expected.abs().max())


class Sums(nn.Module):
    def __init__(self, way):
        super().__init__()
        self.way, self.first, self.second = way, nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 3, padding=1)

    def forward(self, pixels):
        maps = self.first(pixels)
        branch = self.second(maps)
        match self.way:
            case "broadcast":
                return (branch + pixels.mean((2, 3), keepdim=True)).relu()
            case "number":
                return (1 + branch).relu()
            case "twice":
                return branch + branch
            case "input changed later":
                return branch + torch.relu_(maps)
            case "used before its ReLU":
                return branch.relu() - branch
            case "weight read":
                return branch * self.second.weight.sum()


@x86
@pytest.mark.parametrize(
    "way", ["broadcast", "number", "twice", "input changed later", "used before its ReLU", "weight read"]
)
def test_only_what_can_be_fused_is(way):
    network, pixels = Sums(way), torch.randn(2, 3, 6, 6)
    graph = fused(network)
    assert isinstance(graph.first, FusedConvolution)
    with torch.inference_mode():
        torch.testing.assert_close(graph(pixels), network(pixels))
