"""A 4 × 4 convolution with a seventh of the products: Lavin and Gray, arXiv:1509.09308, Eq. 8.

Each tile of 6 × 6 outputs is Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A, for the 9 × 9 pixels x around it. This is
for processors without bf16, and rounds less than bf16 does. A slope is a gradient of the loss.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from higgskit.compute.chunks import chunk_slices
from higgskit.compute.jit import formula, lean_kernel
from higgskit.vbf.networks.tile_transform import CHANNELS, transform_with

FILTER = 4
_TILE = 6
_SPAN = _TILE + FILTER - 1
_TILES_AT_ONCE = 80  # fewer would wait for the filters, and more would leave the cache


def _evaluation(terms: int) -> np.ndarray:
    """Of a polynomial in (cos, sin), at evenly spread angles, where no power is large."""
    angles, powers = np.pi * np.arange(_SPAN)[:, np.newaxis] / _SPAN, np.arange(terms)
    return np.cos(angles) ** powers[::-1] * np.sin(angles) ** powers


_A, _B = _evaluation(_TILE), np.linalg.inv(_evaluation(_SPAN))
_by_a, _by_a_t, _by_b, _by_b_t = map(transform_with, (_A, _A.T, _B, _B.T))
_G_G = torch.tensor(np.kron(_evaluation(FILTER), _evaluation(FILTER)), dtype=torch.float32)


@formula
def _grid(images: np.ndarray) -> tuple[int, int, int]:
    """The numbers of images, and of rows and columns of tiles."""
    count, rows, columns, _ = images.shape
    return count, math.ceil(rows / _TILE), math.ceil(columns / _TILE)


@formula
def _inside(images: np.ndarray, y: int, x: int) -> bool:
    return 0 <= y < images.shape[1] and 0 <= x < images.shape[2]


@lean_kernel
def _split_pixels(pixels: np.ndarray, scratch: np.ndarray, tiles: np.ndarray) -> None:
    """A tile starts one pixel before its first output, since that is the padding there."""
    patch = scratch[0]
    for n, (image, row, column) in enumerate(np.ndindex(_grid(pixels))):
        top, left = _TILE * row - 1, _TILE * column - 1
        if _inside(pixels, top, left) and _inside(pixels, top + _SPAN - 1, left + _SPAN - 1):
            _by_b_t(pixels[image, top:, left:], scratch[1], tiles[n])
            continue
        patch[:] = 0
        for i, j in np.ndindex(_SPAN, _SPAN):
            for channel in range(CHANNELS * _inside(pixels, top + i, left + j)):
                patch[i, j, channel] = pixels[image, top + i, left + j, channel]
        _by_b_t(patch, scratch[1], tiles[n])


@lean_kernel
def _join_outputs(
    tiles: np.ndarray, bias: np.ndarray, scratch: np.ndarray, outputs: np.ndarray
) -> None:
    patch = scratch[0]
    for n, (image, row, column) in enumerate(np.ndindex(_grid(outputs))):
        _by_a_t(tiles[:, :, n], scratch[1], patch)
        for i, j in np.ndindex(_TILE, _TILE):
            y, x = _TILE * row + i, _TILE * column + j
            for channel in range(CHANNELS * _inside(outputs, y, x)):
                value = patch[i, j, channel] + bias[channel]
                outputs[image, y, x, channel] = np.float32(0) if value < 0 else value


@lean_kernel
def _split_slopes(
    slopes: np.ndarray,
    outputs: np.ndarray,
    scratch: np.ndarray,
    tiles: np.ndarray,
    bias_slope: np.ndarray,
) -> None:
    """The transpose of `_join_outputs`. It adds to `bias_slope`."""
    patch = scratch[0]
    for n, (image, row, column) in enumerate(np.ndindex(_grid(slopes))):
        patch[:_TILE] = 0
        for i, j in np.ndindex(_TILE, _TILE):
            y, x = _TILE * row + i, _TILE * column + j
            for channel in range(CHANNELS * _inside(slopes, y, x)):
                slope = slopes[image, y, x, channel] * np.float32(outputs[image, y, x, channel] > 0)
                patch[i, j, channel] = slope
                bias_slope[channel] += slope
        _by_a(patch, scratch[1], tiles[n])


@lean_kernel
def _join_slopes(tiles: np.ndarray, scratch: np.ndarray, slopes: np.ndarray) -> None:
    """The transpose of `_split_pixels`."""
    patch, slopes[:] = scratch[0], 0
    for n, (image, row, column) in enumerate(np.ndindex(_grid(slopes))):
        _by_b(tiles[:, :, n], scratch[1], patch)
        for i, j in np.ndindex(_SPAN, _SPAN):
            y, x = _TILE * row + i - 1, _TILE * column + j - 1
            for channel in range(CHANNELS * _inside(slopes, y, x)):
                slopes[image, y, x, channel] += patch[i, j, channel]


def _empty(*shape: int) -> np.ndarray:
    """It starts on a cache line, which NumPy's own need not."""
    return torch.empty(shape, dtype=torch.float32).numpy()


def _groups(images: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few images at a time, with room for two sets of their tiles."""
    tiles = math.prod(_grid(images)[1:])
    size = max(_TILES_AT_ONCE // tiles, 1)
    room = _empty(2, size * tiles, _SPAN, _SPAN, CHANNELS)
    for some in chunk_slices(len(images), size):
        yield some, room[:, : len(images[some]) * tiles]


def _by_place(tiles: np.ndarray) -> torch.Tensor:
    """As (place, tile, channel): a matrix for each place."""
    return torch.from_numpy(tiles).flatten(1, 2).transpose(0, 1)


def _product(tiles: np.ndarray, filters: torch.Tensor, room: np.ndarray) -> np.ndarray:
    """Its axes are (row, column, tile, channel), which is the order that PyTorch writes fastest."""
    out = torch.from_numpy(room).view(_SPAN, _SPAN, -1, CHANNELS)
    torch.bmm(_by_place(tiles), filters, out=out.flatten(0, 1))
    return out.numpy()


class _Layer(torch.autograd.Function):
    """Images are (image, row, column, channel). Tiles are made again faster than they are kept."""

    @staticmethod
    def forward(
        context: Any, images: torch.Tensor, filters: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        outputs, scratch = torch.empty_like(images), _empty(2, _SPAN, _SPAN, CHANNELS)
        pixels = images.numpy()
        for some, (tiles, room) in _groups(pixels):
            _split_pixels(pixels[some], scratch, tiles)
            products = _product(tiles, filters, room)
            _join_outputs(products, bias.numpy(), scratch, outputs.numpy()[some])
        context.save_for_backward(images, filters, outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        images, filters, outputs = context.saved_tensors
        pixels, outputs, slopes = (t.contiguous().numpy() for t in (images, outputs, *gradients))
        of_images, of_filters = torch.empty_like(images), torch.zeros_like(filters)
        of_bias, scratch = images.new_zeros(CHANNELS), _empty(2, _SPAN, _SPAN, CHANNELS)
        transposed = filters.mT.contiguous()
        for some, (of_products, room) in _groups(pixels):
            _split_slopes(slopes[some], outputs[some], scratch, of_products, of_bias.numpy())
            _split_pixels(pixels[some], scratch, room)
            of_filters.baddbmm_(_by_place(room).mT, _by_place(of_products))
            _join_slopes(_product(of_products, transposed, room), scratch, of_images.numpy()[some])
        return of_images, of_filters, of_bias


def rectified_convolution(images: torch.Tensor, layer: torch.nn.Conv2d) -> torch.Tensor:
    """ReLU of `layer`, for images that are padded by one pixel before each axis and two after."""
    if (images.dtype, images.shape[1]) != (torch.float32, CHANNELS):  # the kernels check nothing
        raise TypeError(f"the images must have {CHANNELS} channels in single precision")
    filters = torch.tensordot(_G_G, layer.weight.permute(2, 3, 1, 0).flatten(0, 1), 1)
    pixels = images.permute(0, 2, 3, 1).contiguous()
    return _Layer.apply(pixels, filters, layer.bias).permute(0, 3, 1, 2)
