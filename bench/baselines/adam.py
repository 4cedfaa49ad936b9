"""Adam with ten classes in JAX and in PyTorch. Usage: adam.py WIDTH BATCH [PEER ...]; prints µs per sample."""

import json
import math
import sys

import numpy as np
from sgd import Array, Run, microseconds_per_sample

IMAGES, PIXELS, CLASSES = 10_000, 784, 10
STEP, BETAS, EPSILON = 1e-3, (0.9, 0.999), 1e-8
# The samples and the steps between two returns to Python, at most.
SAMPLES, STEPS = 4096, 200


def jax_peer(weights: list[Array], x: Array, y: Array, batch: int) -> Run:
    import jax
    import jax.numpy as jnp

    width, steps = len(weights[0]), min(STEPS, SAMPLES // batch)

    def loss(theta: list[Array], x: Array, y: Array) -> Array:
        a, b, w = theta
        return -(jax.nn.log_softmax(jax.nn.relu(x @ w + b) @ a / width) * y).sum() / batch

    def update(state: tuple[list[Array], ...], sample: tuple[Array, Array]) -> tuple[tuple[list[Array], ...], None]:
        theta, mean, square, count = state
        gradient, count = jax.grad(loss)(theta, *sample), count + 1
        mean = jax.tree.map(lambda m, g: BETAS[0] * m + (1 - BETAS[0]) * g, mean, gradient)
        square = jax.tree.map(lambda v, g: BETAS[1] * v + (1 - BETAS[1]) * g * g, square, gradient)
        gain = STEP * jnp.sqrt(1 - BETAS[1] ** count) / (1 - BETAS[0] ** count)
        theta = jax.tree.map(lambda p, m, v: p - gain * m / (jnp.sqrt(v) + EPSILON / width), theta, mean, square)
        return (theta, mean, square, count), None

    chunk = jax.jit(lambda state, x, y: jax.lax.scan(update, state, (x, y))[0], donate_argnums=0)
    theta = [jnp.asarray(layer) for layer in weights]
    state = [(theta, *([jnp.zeros_like(layer) for layer in theta] for _ in range(2)), jnp.float32(0))]
    x, y = (jnp.asarray(rows[: steps * batch].reshape(steps, batch, -1)) for rows in (x, y))

    def run() -> int:
        state[0] = jax.block_until_ready(chunk(state[0], x, y))
        return steps * batch

    return run


def torch_peer(weights: list[Array], x: Array, y: Array, batch: int) -> Run:
    """Gradients written by hand into their buffers, which is faster than autograd, and the fused AdamW."""
    import torch

    a, b, w = theta = [torch.from_numpy(layer) for layer in weights]
    for layer in theta:
        layer.grad = torch.zeros_like(layer)
    optimizer = torch.optim.AdamW(theta, lr=STEP, eps=EPSILON / len(a), weight_decay=0, fused=True)
    steps = min(STEPS, SAMPLES // batch)
    xs, ys = (torch.from_numpy(rows[: steps * batch].reshape(steps, batch, -1)) for rows in (x, y))

    def run() -> int:
        for images, labels in zip(xs, ys, strict=True):
            hidden = torch.addmm(b, images, w).relu_()
            pull = (hidden @ a).div_(len(a)).softmax(1).sub_(labels).div_(batch * len(a))
            torch.mm(hidden.T, pull, out=a.grad)
            back = (pull @ a.T).mul_(hidden.sign_())
            torch.sum(back, 0, out=b.grad)
            torch.mm(images.T, back, out=w.grad)
            optimizer.step()
        return steps * batch

    return run


PEERS = {"jax": jax_peer, "torch": torch_peer}


def main() -> None:
    width, batch = map(int, sys.argv[1:3])
    rng, times = np.random.default_rng(1), {}
    x = rng.standard_normal((IMAGES, PIXELS), np.float32)
    y = np.eye(CLASSES, dtype=np.float32)[rng.integers(CLASSES, size=IMAGES)]
    for name in sys.argv[3:] or PEERS:
        w = rng.standard_normal((PIXELS, width)) / math.sqrt(PIXELS)
        weights = [
            layer.astype(np.float32) for layer in (rng.uniform(-1, 1, (width, CLASSES)), rng.normal(size=width), w)
        ]
        times[name] = round(microseconds_per_sample(PEERS[name](weights, x, y, batch)), 3)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
