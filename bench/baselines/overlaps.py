"""Overlap equations for erf(u/√2) networks on Gaussian data as d → ∞, with the noise of SGD.

A unit is a class of alike neurons, or a teacher. `cross` holds w·w′ for two *different* neurons, and `own` what a
neuron adds to that in w·w. A finite network is N classes of mass 1/N with `own` = 0 and width = ∞.

    python overlaps.py STUDENTS TEACHERS    times one finite network, as `bench/run overlaps` does
"""

import json
import sys
import time

import numpy as np
from scipy.integrate import solve_ivp


def four_point(cross, variance, pair, weight, noise, count):
    """E[(y − f)² σ′ᵢ σ′ⱼ] for two students whose covariance is `pair`."""
    p, x = 1 + variance, cross[:count]
    pi, pj, cij = p[:count, None, None], p[None, :count, None], pair[:, :, None]
    xi, xj = x[:, None, :], x[None, :, :]
    det = pi * pj - cij**2
    ui, uj = (pj * xi - cij * xj) / det, (pi * xj - cij * xi) / det
    length = 1 / np.sqrt(p - ui * xi - uj * xj)
    left = cross - ui[..., :, None] * xi[..., None, :] - uj[..., :, None] * xj[..., None, :]
    angle = np.arcsin(left * length[..., :, None] * length[..., None, :])
    return 2 / np.pi / np.sqrt(det[..., 0]) * (2 / np.pi * angle @ weight @ weight + noise)


def solve(a, mass, cross, own, teacher, times, gamma=0.0, noise=0.0, rate_a=1.0, width=np.inf, tolerance=1e-9):
    """The risk at `times`. `cross` covers the students and then the teachers, whose output weights are `teacher`.

    `gamma` is h·d/batch, and `noise` the variance of the labels' noise. A finite `width` adds each neuron's action on
    itself.
    """
    count, units = len(a), len(cross)

    def parts(state):
        a, own, cross = state[:count], state[count : 2 * count], state[2 * count :].reshape(units, units)
        variance = cross.diagonal() + np.pad(own, (0, units - count))
        overlap = 2 / np.pi * np.arcsin(cross / np.sqrt(np.outer(1 + variance, 1 + variance)))
        excess = 2 / np.pi * np.arcsin(variance / (1 + variance))[:count] - overlap.diagonal()[:count]
        return a, own, cross, variance, np.concatenate([-mass * a, teacher]), overlap, excess

    def risk(state):
        a, *_, weight, overlap, excess = parts(state)
        return weight @ overlap @ weight + mass @ (a**2 * excess) / width + noise

    def velocity(_, state):
        a, own, cross, variance, weight, overlap, excess = parts(state)
        p, alone = 1 + variance, -a / width
        slope = (2 / np.pi / np.sqrt(np.outer(p, p) - cross**2))[:count]
        bend = -slope * cross[:count] / p[:count, None]
        itself = 2 / np.pi / np.sqrt(2 * p[:count] - 1) / p[:count] - slope.diagonal() - bend.diagonal()
        stretch = 2 * a * (bend @ weight + alone * itself)
        half = np.zeros_like(cross)
        half[:count] = 2 * a[:, None] * (slope * weight) @ cross + stretch[:, None] * cross[:count]
        half[:count, :count] += 2 * a[:, None] * slope[:, :count] * (alone * own)
        d_cross, d_own = half + half.T, 2 * stretch * own
        if gamma:
            labels = noise + mass @ (a**2 * excess) / width
            pair = cross[:count, :count]
            shared = 4 * gamma * np.outer(a, a) * four_point(cross, variance, pair, weight, labels, count)
            d_cross[:count, :count] += shared
            if own.any():
                same = four_point(cross, variance, pair + np.diag(own), weight, labels, count).diagonal()
                d_own += 4 * gamma * a**2 * same - shared.diagonal()
        return np.concatenate([2 * rate_a * (overlap[:count] @ weight + alone * excess), d_own, d_cross.ravel()])

    start = np.concatenate([a, own, np.ravel(cross)])
    path = solve_ivp(velocity, (0, times[-1]), start, "DOP853", times, rtol=tolerance, atol=tolerance * 1e-3)
    return np.array([risk(state) for state in path.y.T])


def network(a, w, teacher, teacher_w, times, **settings):
    """A finite network from its weights."""
    rows = np.vstack([w, teacher_w])
    return solve(a, np.full(len(a), 1 / len(a)), rows @ rows.T, np.zeros(len(a)), teacher, times, **settings)


if __name__ == "__main__":
    students, teachers = map(int, sys.argv[1:3])
    w = np.random.default_rng(0).normal(size=(students, 1000)) / np.sqrt(1000)
    begin = time.perf_counter()
    risk = network(
        np.ones(students),
        w,
        np.full(teachers, 1 / teachers),
        np.eye(teachers, 1000),
        np.linspace(0, 500, 11),
        gamma=0.25,
        noise=1e-3,
        rate_a=0,
        tolerance=1e-7,
    )
    print(json.dumps({"seconds": time.perf_counter() - begin, "risk": risk.tolist()}))
