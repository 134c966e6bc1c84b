"""A small 1D CNN over word embeddings, in NumPy: one convolution, max pooling and a dense layer."""

import numpy as np
from scipy.special import expit

LENGTH, DIMENSIONS, FILTERS, KERNEL = 64, 50, 100, 3
EPOCHS, BATCH, RATE, DROPOUT = 8, 64, 0.003, 0.3


class Network:
    def __init__(self, posts, labels, seed=7):
        random = np.random.default_rng(seed)
        # 0 pads a post and stands for words not seen in training.
        self.vocabulary = {word: i for i, word in enumerate(sorted({w for post in posts for w in post}), 1)}
        shapes = (len(self.vocabulary) + 1, DIMENSIONS), (KERNEL * DIMENSIONS, FILTERS), FILTERS, FILTERS, 1
        self.weights = [random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
        self._train(self._encode(posts), np.array(labels, dtype=np.float32), random)

    def probabilities(self, posts):
        return self._forward(self._encode(posts), 1)[-1]

    def _encode(self, posts):
        rows = np.zeros((len(posts), LENGTH), dtype=int)
        for row, words in zip(rows, posts, strict=True):
            row[1 : 1 + len(words)] = [self.vocabulary.get(word, 0) for word in words[: LENGTH - 1]]
        return np.lib.stride_tricks.sliding_window_view(rows, KERNEL, axis=1)

    def _forward(self, windows, kept):
        embeddings, kernels, offsets, dense, bias = self.weights
        inputs = embeddings[windows].reshape(*windows.shape[:2], -1)
        maps = np.maximum(inputs @ kernels + offsets, 0)
        pooled = maps.max(axis=1) * kept
        return inputs, maps, pooled, expit(pooled @ dense + bias)

    def _gradients(self, windows, labels, kept):
        embeddings, kernels, _, dense, _ = self.weights
        inputs, maps, pooled, chances = self._forward(windows, kept)
        errors = (chances - labels) / len(labels)
        by_pooled = np.outer(errors, dense) * kept * (pooled > 0)
        by_maps = np.zeros_like(maps)
        np.put_along_axis(by_maps, maps.argmax(axis=1)[:, None], by_pooled[:, None], axis=1)
        by_embeddings = np.zeros_like(embeddings)
        np.add.at(by_embeddings, windows.ravel(), (by_maps @ kernels.T).reshape(-1, DIMENSIONS))
        by_kernels = np.tensordot(inputs, by_maps, axes=([0, 1], [0, 1]))
        return by_embeddings, by_kernels, by_pooled.sum(axis=0), errors @ pooled, errors.sum()

    def _train(self, windows, labels, random):
        """Adam, as in the paper."""
        means, squares = ([np.zeros_like(weight) for weight in self.weights] for _ in range(2))
        orders = (random.permutation(len(labels)) for _ in range(EPOCHS))
        batches = (batch for order in orders for batch in np.array_split(order, len(labels) // BATCH))
        for step, batch in enumerate(batches, 1):
            kept = (random.random((len(batch), FILTERS)) > DROPOUT) / (1 - DROPOUT)
            gradients = self._gradients(windows[batch], labels[batch], kept)
            for weight, mean, square, gradient in zip(self.weights, means, squares, gradients, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.001 * (gradient**2 - square)
                weight -= RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
