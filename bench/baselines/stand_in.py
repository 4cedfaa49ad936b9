"""What users do today: train a wide network in PyTorch, and take its risk for the limit's.

Problem: that of ../cases/erf-single-index.toml. Each risk is a mean over fresh samples. Prints JSON.

Usage: stand_in.py WIDTH BATCH STEP
"""

import json
import sys
import time

import torch

DIM = 100
TIMES = [0, 0.5, 1, 2, 3, 5, 10, 20]
TEST_BATCHES = 64


def main() -> None:
    width, batch, step = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    torch.manual_seed(0)
    a = (2 * torch.rand(width) - 1).requires_grad_()
    w = (torch.randn(width, DIM) / DIM**0.5).requires_grad_()
    optimiser = torch.optim.SGD([a, w], lr=step * width)

    def loss(count: int) -> torch.Tensor:
        x = torch.randn(count, DIM)
        return torch.nn.functional.mse_loss(torch.erf(x @ w.T) @ a / width, torch.tanh(2 * x[:, 0]))

    start, risk = time.perf_counter(), []
    for before, now in zip([0, *TIMES], TIMES, strict=False):
        for _ in range(round((now - before) / step)):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
        with torch.no_grad():
            risk.append(sum(loss(512).item() for _ in range(TEST_BATCHES)) / TEST_BATCHES)
    print(json.dumps({"risk": risk, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
