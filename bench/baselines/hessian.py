"""Usage: hessian.py WIDTH DIM SAMPLES ACTIVATION. Seconds for the largest eigenvalue, by PyTorch and ARPACK."""

import json
import sys
import time

import torch
from scipy.sparse.linalg import LinearOperator, eigsh


def main() -> None:
    (width, dim, samples), activation = map(int, sys.argv[1:4]), getattr(torch, sys.argv[4])
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    x = torch.randn(samples, dim)
    y = x[:, 0].sin() + x[:, 1] * x[:, 2]
    layers = [2 * torch.rand(width) - 1, torch.randn(width), torch.randn(dim, width) / dim**0.5]
    a, b, w = (layer.requires_grad_() for layer in layers)
    sizes = [layer.numel() for layer in layers]

    def seconds() -> float:
        started = time.perf_counter()
        risk = (y - activation(x @ w + b) @ a / width).square().mean()
        gradient = torch.autograd.grad(width * risk, layers, create_graph=True)

        def product(vector):
            parts = [part.view_as(layer) for part, layer in zip(torch.tensor(vector).split(sizes), layers, strict=True)]
            images = torch.autograd.grad(gradient, layers, parts, retain_graph=True)
            return torch.cat([image.ravel() for image in images]).numpy()

        eigsh(LinearOperator((sum(sizes),) * 2, product, dtype=float), k=1, which="LA", tol=1e-4)
        return time.perf_counter() - started

    print(json.dumps(min(seconds() for _ in range(2))))


if __name__ == "__main__":
    main()
