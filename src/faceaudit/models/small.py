"""A network small enough to train in seconds on a CPU, for the demo and for trials."""

from torch import nn


def small_cnn(num_classes: int = 1000) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
    neck = [nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(64 * 16, 64), nn.BatchNorm1d(64), nn.ReLU()]
    return nn.Sequential(*layers, *neck, nn.Linear(64, num_classes))
