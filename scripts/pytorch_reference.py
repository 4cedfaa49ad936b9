"""Runs docs/pytorch.md, and stores PyTorch's weights for the tests. Needs torch, safetensors and rhoflow."""
# ruff: noqa: S102

import contextlib
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

ROOT = Path(__file__).resolve().parent.parent
STORE = ROOT / "crates/rhoflow/tests/data/pytorch"


def blocks(language: str) -> list[str]:
    page = (ROOT / "docs/pytorch.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}[^\n]*\n(.*?)```", page, re.DOTALL)


def follow_the_page(prepare: str, train: str, compare: str) -> None:
    names: dict[str, Any] = {}
    exec(prepare + train, names)
    save_file(names["weights"], STORE / "trained.safetensors")
    for name in ("rows.npz", "start.safetensors"):
        shutil.copy(name, STORE)
    Path("pytorch.toml").write_text(blocks("toml")[0], encoding="utf-8")
    exec(compare, names)


def train_without_the_factor(prepare: str) -> None:
    """A plain ReLU model in batches of 4, from the same start."""
    names: dict[str, Any] = {}
    exec(prepare, names)
    net, weights, width = names["net"], names["weights"], names["N"]
    net[1] = torch.nn.ReLU()
    weights["a"] /= width
    optimizer = torch.optim.SGD(net.parameters(), lr=0.016)
    for step in range(1000):
        rows = torch.arange(4 * step, 4 * step + 4) % len(names["x"])
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(net(names["x"][rows])[:, 0], names["y"][rows]).backward()
        optimizer.step()
    save_file(weights | {"a": width * weights["a"]}, STORE / "trained-plain.safetensors")


def train_with_memory(prepare: str, name: str) -> None:
    """The page's model under momentum or AdamW, with h = 0.001, λ = 0.001 and ε = 1e-8."""
    names: dict[str, Any] = {}
    exec(prepare, names)
    net, width = names["net"], names["N"]
    optimizer = {
        "momentum": torch.optim.SGD(net.parameters(), lr=0.001 * width, momentum=0.9, weight_decay=0.002 / width),
        "adam": torch.optim.AdamW(net.parameters(), lr=0.001, eps=1e-8 / width, weight_decay=0.002),
    }[name]
    for step in range(1000):
        row = step % len(names["x"])
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(net(names["x"][row])[0] / width, names["y"][row]).backward()
        optimizer.step()
    save_file(names["weights"], STORE / f"trained-{name}.safetensors")


if __name__ == "__main__":
    STORE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        follow_the_page(*blocks("python"))
        train_without_the_factor(blocks("python")[0])
        for name in ("momentum", "adam"):
            train_with_memory(blocks("python")[0], name)
