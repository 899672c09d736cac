"""The convolutional network of arXiv:2201.01040 and its recipe, with the defaults of Keras 2.2.4.

The paper names no padding. Without it the coarse image would vanish in the third block, so each
convolution keeps the size.
"""

import torch
from torch import nn

from higgskit.vbf.networks import winograd
from higgskit.vbf.networks.network import Inputs, Network, perceptron
from higgskit.vbf.sample import Sample
from higgskit.vbf.towers import Images, image_shape

_FILTERS, _BLOCKS = winograd.CHANNELS, 3


def _has_bf16(device: torch.device) -> bool:
    """In hardware, where it is three times as fast as single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _RectifiedConvolution(nn.Conv2d):
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if self.in_channels > 1 and images.is_cpu and not torch.is_autocast_enabled("cpu"):
            return winograd.rectified_convolution(images, self)
        features = super().forward(nn.functional.pad(images, (1, 2, 1, 2)))
        return features.contiguous(memory_format=torch.channels_last).relu_()


class Cnn(Network):
    pixel = 0.17
    epochs, batch_size, at_once = 20, 300, 15

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for block in range(_BLOCKS):
            for channels in (_FILTERS if block else 1, _FILTERS):
                layers.append(_RectifiedConvolution(channels, _FILTERS, winograd.FILTER))
            layers.append(nn.AvgPool2d(2))
        self.convolutions = nn.Sequential(*layers)
        rows, columns = (size >> _BLOCKS for size in image_shape(self.pixel))
        self.dense = perceptron(_FILTERS * rows * columns, 300, 300, 300, 2)
        for name, parameter in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(parameter)
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        channels_last = images.unsqueeze(3).permute(0, 3, 1, 2)
        with torch.autocast(images.device.type, torch.bfloat16, _has_bf16(images.device)):
            features = self.convolutions(channels_last)
        return self.dense(features.flatten(1).float())

    def inputs(self, sample: Sample) -> Inputs:
        images = Images(sample, self.pixel)
        return lambda rows: (images[rows],)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.NAdam(self.parameters(), eps=1e-7, momentum_decay=0.004)

    def learning_rate(self, done: float) -> float:
        return 1e-3


class FineCnn(Cnn):
    pixel = 0.08
