"""A network's gradient flow on the exact risk, in plain JAX and SciPy: the baseline for `flow`.

Problem: x ~ N(0, I), with ReLU neurons and y = |z1|, or erf neurons and y = tanh(2*z1). It tries both of SciPy's
Runge-Kutta pairs at ever tighter tolerances, and reports the fastest run that meets ERROR. Compilation is not timed.

Usage: flow.py START.npz relu|erf ERROR, where START holds a, w, the times t and the true risk at each.
"""

import json
import math
import sys
import time

import jax
import jax.numpy as jnp
import jax.scipy.special as jsp
import numpy as np
from limit import Array, arc, normal_trapezoid
from scipy import integrate


def relu_risk(theta: Array) -> Array:
    a, w = theta[:, 0] / len(theta), theta[:, 1:]
    length = jnp.linalg.norm(w, axis=1)
    unit, weight = w / length[:, None], a * length
    return 1 - 2 * weight @ (arc(unit[:, 0]) + arc(-unit[:, 0])) + weight @ arc(unit @ unit.T) @ weight


def erf_risk(theta: Array) -> Array:
    a, w = theta[:, 0] / len(theta), theta[:, 1:]
    z, weight = normal_trapezoid(64)
    y, square = np.tanh(2 * z), (w * w).sum(1)
    shrunk = w / jnp.sqrt(0.5 + square)[:, None]
    cross = jsp.erf(jnp.outer(w[:, 0] / jnp.sqrt(1 + 2 * (square - w[:, 0] ** 2)), z)) @ (weight * y)
    return weight @ y**2 - 2 * a @ cross + 2 / math.pi * a @ jnp.arcsin(shrunk @ shrunk.T) @ a


def main() -> None:
    given, risk, allowed = np.load(sys.argv[1]), {"relu": relu_risk, "erf": erf_risk}[sys.argv[2]], float(sys.argv[3])
    theta, times = np.c_[given["a"], given["w"]], given["t"]
    value, velocity = jax.jit(risk), jax.jit(lambda theta: -len(theta) * jax.grad(risk)(theta))
    jax.block_until_ready((value(theta), velocity(theta)))

    def slope(_: float, state: Array) -> Array:
        return np.asarray(velocity(state.reshape(theta.shape))).ravel()

    def seconds(method: str) -> float:
        for rtol in 10 ** -np.arange(2, 8, 0.5):
            start = time.perf_counter()
            path = integrate.solve_ivp(slope, (0, times[-1]), theta.ravel(), method, times, rtol=rtol, atol=rtol / 10)
            curve = np.array([value(state.reshape(theta.shape)) for state in path.y.T])
            if np.abs(curve - given["risk"]).max() <= allowed:
                return time.perf_counter() - start
        raise SystemExit("the baseline and rhoflow disagree")

    print(json.dumps({"seconds": min(seconds("RK45"), seconds("DOP853"))}))


if __name__ == "__main__":
    main()
