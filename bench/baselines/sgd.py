"""One-pass SGD as a skilled user writes it in Numba, JAX and PyTorch: the baselines to beat.

Problem: x ~ N(0, I), y = z1 + z1*z2, both layers trained, fresh samples drawn inside the timed loop.
Compilation and start-up are not timed. Prints microseconds per sample for each peer, as JSON.

Usage: sgd_baselines.py WIDTH DIM BATCH ACTIVATION f32|f64 [PEER ...]
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

STEP = 1e-4
CHUNK = 256  # samples drawn at a time when the batch is 1

Array = Any  # of NumPy, JAX or PyTorch
Run = Callable[[], int]  # trains on some samples, and says how many


def numba_peer(a: Array, w: Array, batch: int, activation: str, parallel: bool) -> Run | None:
    """One pass over the weights per step: apply the last update and take the next dot product."""
    import numba

    if batch != 1:
        return None
    real = w.dtype.type
    zero, one, step, share = real(0), real(1), real(2 * STEP), real(1 / len(a))
    relu = activation == "relu"
    rng = np.random.default_rng(0)

    @numba.njit(fastmath=True, parallel=parallel)
    def chunk(a: Array, w: Array, xs: Array) -> None:
        width, dim = w.shape
        value, slope = np.zeros(width, w.dtype), np.zeros(width, w.dtype)
        pull = zero
        for t in range(1, len(xs)):
            last, x, f = xs[t - 1], xs[t], zero
            for i in numba.prange(width):
                row, c, u = w[i], pull * a[i] * slope[i], zero
                for j in range(dim):
                    row[j] += c * last[j]
                    u += row[j] * x[j]
                a[i] += pull * value[i]
                s = max(u, zero) if relu else math.tanh(u)
                value[i] = s
                slope[i] = (one if u > zero else zero) if relu else one - s * s
                f += a[i] * s
            pull = step * (x[0] + x[0] * x[1] - f * share)

    def run() -> int:
        chunk(a, w, rng.standard_normal((CHUNK + 1, w.shape[1]), dtype=w.dtype))
        return CHUNK

    return run


def jax_peer(a: Array, w: Array, batch: int, activation: str) -> Run:
    import jax

    jax.config.update("jax_enable_x64", w.dtype == np.float64)
    sigma = {"relu": jax.nn.relu, "tanh": jax.numpy.tanh}[activation]
    steps = max(1, CHUNK // batch)

    def loss(theta: Array, x: Array) -> Array:
        f = sigma(x @ theta[1].T) @ theta[0] / len(a)
        return ((x[:, 0] + x[:, 0] * x[:, 1] - f) ** 2).mean()

    def update(theta: Array, x: Array) -> tuple[Array, None]:
        return jax.tree.map(lambda p, g: p - STEP * len(a) * g, theta, jax.grad(loss)(theta, x)), None

    @jax.jit
    def chunk(theta: Array, key: Array) -> tuple[Array, Array]:
        key, draw = jax.random.split(key)
        return jax.lax.scan(update, theta, jax.random.normal(draw, (steps, batch, w.shape[1]), w.dtype))[0], key

    state = [(jax.numpy.asarray(a), jax.numpy.asarray(w)), jax.random.key(0)]

    def run() -> int:
        state[:] = jax.block_until_ready(chunk(*state))
        return steps * batch

    return run


def torch_peer(a: Array, w: Array, batch: int, activation: str) -> Run:
    """Gradients written by hand and applied in place, which is faster than autograd."""
    import torch

    a, w = torch.from_numpy(a), torch.from_numpy(w)
    steps = max(1, CHUNK // batch)

    def run() -> int:
        xs = torch.randn(steps, batch, w.shape[1], dtype=w.dtype)
        for x, y in zip(xs, xs[..., 0] + xs[..., 0] * xs[..., 1], strict=True):
            u = x @ w.T
            s = u.relu_() if activation == "relu" else u.tanh_()
            pull = (y - s @ a / len(a)).mul_(2 * STEP / batch)
            change = pull @ s
            slope = s.sign_() if activation == "relu" else s.square_().neg_().add_(1)
            w.addmm_(slope.mul_(a).T, x * pull[:, None])
            a.add_(change)
        return steps * batch

    return run


PEERS = {
    "numba": lambda *args: numba_peer(*args, parallel=False),
    "numba-threads": lambda *args: numba_peer(*args, parallel=True),
    "jax": jax_peer,
    "torch": torch_peer,
}


def microseconds_per_sample(run: Run, rounds: int = 3, seconds: float = 0.3) -> float:
    run()
    best = math.inf
    for _ in range(rounds):
        start, samples = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            samples += run()
        best = min(best, (time.perf_counter() - start) / samples * 1e6)
    return best


def main() -> None:
    width, dim, batch = map(int, sys.argv[1:4])
    activation, real = sys.argv[4], {"f32": np.float32, "f64": np.float64}[sys.argv[5]]
    rng, times = np.random.default_rng(1), {}
    for name in sys.argv[6:] or PEERS:
        a = rng.uniform(-1, 1, width).astype(real)
        w = (rng.standard_normal((width, dim)) / math.sqrt(dim)).astype(real)
        if run := PEERS[name](a, w, batch, activation):
            times[name] = round(microseconds_per_sample(run), 3)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
