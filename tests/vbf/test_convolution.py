"""Winograd's convolution against PyTorch's own, in double precision."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")


@settings(max_examples=12)
@given(images=st.integers(1, 3), rows=st.integers(1, 14), columns=st.integers(1, 14))
@example(images=2, rows=59, columns=45)
@example(images=6, rows=29, columns=22)  # a full group of images, and a part of one
def test_values_and_gradients(images, rows, columns):
    from higgskit.vbf.networks.winograd import rectified_convolution

    torch.manual_seed(rows)
    layer = torch.nn.Conv2d(64, 64, 4)
    pixels, slope = torch.randn(2, images, 64, rows, columns)
    sources = pixels.requires_grad_(), layer.weight, layer.bias
    padded = torch.nn.functional.pad(pixels.double(), (1, 2, 1, 2))
    direct = torch.nn.functional.conv2d(padded, layer.weight.double(), layer.bias.double())
    ours = rectified_convolution(pixels, layer)
    assert (ours - direct.relu()).abs().max() < 2e-4 * direct.abs().max()
    # Rounding decides on which side of the ReLU's kink a few outputs fall, so both take ours.
    found, expected = (
        (output, *torch.autograd.grad((output * slope).sum(), sources))
        for output in (ours, direct * (ours > 0))
    )
    for value, reference in zip(found, expected, strict=True):
        assert (value - reference).abs().max() < 2e-4 * reference.abs().max()


def test_a_nearly_empty_image_has_the_true_slopes():
    from higgskit.vbf.networks.winograd import rectified_convolution

    torch.manual_seed(1)
    layer = torch.nn.Conv2d(64, 64, 4)
    pixels = torch.rand(2, 64, 20, 15) * (torch.rand(2, 1, 20, 15) < 0.03)
    direct = layer(torch.nn.functional.pad(pixels, (1, 2, 1, 2))).relu()
    found, expected = (
        torch.autograd.grad(output.sum(), (layer.weight, layer.bias))
        for output in (rectified_convolution(pixels, layer), direct)
    )
    for value, reference in zip(found, expected, strict=True):
        assert (value - reference).norm() < 0.01 * reference.norm()
    with pytest.raises(TypeError, match="single precision"):
        rectified_convolution(pixels.double(), layer)
