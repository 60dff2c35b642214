"""A residual graph convolutional network: its forward pass, its gradients and Adam.

With ``A`` the mean over a person and their neighbours, the states are ``H0 = X W0 + b0`` and
``H' = relu(A H W + b) + H``, and the last gives the logits ``H W + b``.

Training is bound by memory, so arrays are changed in place. Sums use ``einsum``, which is four
times as fast as ``sum`` on arrays this narrow.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import log_softmax

Array = NDArray[Any]
Layers = list[Array]
"""The input layer, each convolution, then the output. Each has its bias as a last row."""
Average = Callable[[int, Array], Array]
"""Given a convolution's number and the people's states, returns their neighbourhoods' means."""

_MOMENTUM, _SCALE_MOMENTUM, _EPSILON = 0.9, 0.999, 1e-8


def new_layers(sizes: Sequence[int], rng: np.random.RandomState) -> Layers:
    """Return Glorot's weights and zero biases, from one size to the next."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        weights = rng.normal(0, np.sqrt(2 / (inputs + outputs)), (inputs, outputs))
        layers.append(np.vstack([weights, np.zeros(outputs)]))
    return layers


def forward(layers: Layers, X: Array, average: Average) -> tuple[Array, Array, Array]:
    """Return the log probabilities, every state, and each convolution's neighbourhood means."""
    depth, width = len(layers) - 2, layers[0].shape[1]
    # One block: as separate arrays, they go back to the system after each epoch and fault in again.
    states, means = np.split(np.empty((2 * depth + 1, len(X), width), X.dtype), [depth + 1])
    _affine(X, layers[0], out=states[0])
    for number, layer in enumerate(layers[1:-1]):
        means[number] = average(number, states[number])
        state = _affine(means[number], layer, out=states[number + 1])
        np.maximum(state, 0, out=state)
        state += states[number]
    logits = np.asfortranarray(_affine(states[-1], layers[-1]))  # short rows are slow to reduce
    return np.ascontiguousarray(log_softmax(logits, axis=1)), states, means


def gradients(layers: Layers, X: Array, graph: csr_array, targets: Array, decay: float) -> Layers:
    """Differentiate ``-sum(targets * log p) + decay / 2 * sum(weights ** 2)``, biases unpenalised.

    ``targets`` is each class's weight at each node. Labels enter here, and nowhere else.
    """
    log_chances, states, means = forward(layers, X, lambda _, state: graph @ state)
    error = np.exp(log_chances) * np.einsum("nc->n", targets)[:, None] - targets
    by_layer = [_affine_gradient(states[-1], error, layers[-1], decay)]
    error = error @ layers[-1][:-1].T
    for number in reversed(range(len(means))):
        layer, spent = layers[number + 1], states[number + 1]
        active = np.multiply(error, spent > states[number], out=spent)
        by_layer.append(_affine_gradient(means[number], active, layer, decay))
        error += graph.T @ np.matmul(active, layer[:-1].T, out=means[number])
    by_layer.append(_affine_gradient(X, error, layers[0], decay))
    return by_layer[::-1]


def adam(layers: Layers, slopes: Callable[[Layers], Layers], epochs: int, rate: float) -> None:
    """Move ``layers`` in place, by one step of Adam (Kingma and Ba, 2015) an epoch."""
    moments = [np.zeros((2, *layer.shape), layer.dtype) for layer in layers]
    for epoch in range(1, epochs + 1):
        for layer, slope, (mean, square) in zip(layers, slopes(layers), moments, strict=True):
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SCALE_MOMENTUM) * (slope**2 - square)
            scale = np.sqrt(square / (1 - _SCALE_MOMENTUM**epoch)) + _EPSILON
            layer -= rate * mean / (1 - _MOMENTUM**epoch) / scale


def _affine(inputs: Array, layer: Array, out: Array | None = None) -> Array:
    outputs = np.matmul(inputs, layer[:-1], out=out)
    outputs += layer[-1]
    return outputs


def _affine_gradient(inputs: Array, error: Array, layer: Array, decay: float) -> Array:
    return np.vstack([inputs.T @ error + decay * layer[:-1], np.einsum("nc->c", error)])
