"""A residual graph convolutional network: its forward pass, its gradients and Adam.

With ``A`` the mean over a person and their neighbours, the states are ``H0 = X W0 + b0`` and
``H' = relu(A H W + b) + H``, and the last gives the logits ``H W + b``.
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


def forward(layers: Layers, X: Array, average: Average) -> tuple[Array, list[Array], list[Array]]:
    """Return the log probabilities, every state, and each convolution's neighbourhood means."""
    states, means = [_affine(X, layers[0])], []
    for number, layer in enumerate(layers[1:-1]):
        means.append(average(number, states[-1]))
        states.append(np.maximum(_affine(means[-1], layer), 0) + states[-1])
    return log_softmax(_affine(states[-1], layers[-1]), axis=1), states, means


def gradients(layers: Layers, X: Array, graph: csr_array, targets: Array, decay: float) -> Layers:
    """Differentiate ``-sum(targets * log p) + decay / 2 * sum(weights ** 2)``, biases unpenalised.

    ``targets`` is each class's weight at each node. Labels enter here, and nowhere else.
    """
    log_chances, states, means = forward(layers, X, lambda _, state: graph @ state)
    error = np.exp(log_chances) * targets.sum(axis=1, keepdims=True) - targets
    found = [_affine_gradient(states[-1], error, layers[-1], decay)]
    error = error @ layers[-1][:-1].T
    for number in reversed(range(len(means))):
        layer, active = layers[number + 1], error * (states[number + 1] > states[number])
        found.append(_affine_gradient(means[number], active, layer, decay))
        error += graph.T @ (active @ layer[:-1].T)
    found.append(_affine_gradient(X, error, layers[0], decay))
    return found[::-1]


def adam(layers: Layers, slopes: Callable[[Layers], Layers], epochs: int, rate: float) -> None:
    """Move ``layers`` in place, by one step of Adam (Kingma and Ba, 2015) an epoch."""
    moments = [np.zeros((2, *layer.shape), layer.dtype) for layer in layers]
    for epoch in range(1, epochs + 1):
        for layer, slope, (mean, square) in zip(layers, slopes(layers), moments, strict=True):
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SCALE_MOMENTUM) * (slope**2 - square)
            scale = np.sqrt(square / (1 - _SCALE_MOMENTUM**epoch)) + _EPSILON
            layer -= rate * mean / (1 - _MOMENTUM**epoch) / scale


def _affine(inputs: Array, layer: Array) -> Array:
    return inputs @ layer[:-1] + layer[-1]


def _affine_gradient(inputs: Array, error: Array, layer: Array, decay: float) -> Array:
    return np.vstack([inputs.T @ error + decay * layer[:-1], error.sum(axis=0)])
