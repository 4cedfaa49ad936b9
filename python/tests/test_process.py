"""Threads, signals, forks and terminals."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

import rhoflow


@contextmanager
def ctrl_c_once(condition):
    """A Python thread sends it, and can do so only if the call releases the GIL."""

    def send():
        while not condition():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts its background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as raised:
        threading.Thread(target=send, daemon=True).start()
        yield raised
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_keeps_what_was_computed(endless, capsys):
    with ctrl_c_once(Path("run/checkpoint.bin").exists) as raised:
        rhoflow.sgd(endless, out="run", progress=True)
    partial = raised.value.result
    assert partial.status == "interrupted" and partial.steps > 0
    assert "%" in capsys.readouterr().err
    with pytest.warns(rhoflow.ResultWarning, match="interrupted"):
        assert rhoflow.load("run").steps == partial.steps
    saved = Path("run/checkpoint.bin").read_bytes()
    with ctrl_c_once(lambda: Path("run/checkpoint.bin").read_bytes() != saved):
        rhoflow.resume("run", progress=True)
    assert f"going on from step {partial.steps}" in capsys.readouterr().err


def test_ctrl_c_stops_the_threads_of_an_executor(endless):
    begun = threading.Event()
    executor = ThreadPoolExecutor(1, initializer=begun.set)
    with executor, ctrl_c_once(begun.is_set) as raised:
        rhoflow.sweep(endless, run="sgd", seeds=3, executor=executor)
    assert raised.value.result.runs == []


def test_calls_work_after_a_fork(small, bits):
    wide = small.replace({"network.width": 2000, "data.dim": 100})
    here = rhoflow.sgd(wide, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert bits(pool.apply_async(rhoflow.sgd, (wide,)).get(timeout=120)) == bits(here)


def test_the_command_gives_its_exit_status_and_needs_no_numpy(endless):
    Path("endless.toml").write_text(endless.to_toml())
    line = [sys.executable, "-X", "importtime", "-m", "rhoflow", "sgd"]
    refused = subprocess.run([*line, "absent.toml"], capture_output=True, text=True, check=False)
    assert refused.returncode == 2 and "numpy" not in refused.stderr
    assert signalled([*line, "endless.toml", "--out", "run"], signal.SIGINT) == -signal.SIGINT
    assert Path("run/result.json").exists()


def signalled(line, number, made="run/checkpoint.bin"):
    """The status of a process that gets a signal once it has made a file."""
    with subprocess.Popen(line) as process:
        while process.poll() is None and not Path(made).exists():
            time.sleep(0.01)
        process.send_signal(number)
    return process.returncode


def script(call, before=""):
    imports = "import rhoflow, signal, sys"
    return [sys.executable, "-c", f"{imports}\ne = rhoflow.Experiment.load('endless.toml')\n{before}\nrhoflow.{call}"]


@pytest.mark.parametrize(
    "line",
    [
        [sys.executable, "-m", "rhoflow", "sgd", "endless.toml", "--out", "run"],
        script("sgd(e, out='run')"),
    ],
)
def test_sigterm_saves_the_work_and_then_ends_the_process(endless, line):
    Path("endless.toml").write_text(endless.to_toml())
    assert signalled(line, signal.SIGTERM) == -signal.SIGTERM
    with pytest.warns(rhoflow.ResultWarning, match="interrupted"):
        assert rhoflow.load("run").steps > 0


def test_a_programs_own_handler_is_left_in_place(endless, small):
    Path("endless.toml").write_text(endless.to_toml())
    line = script("sgd(e, out='run')", before="signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))")
    assert signalled(line, signal.SIGTERM) == 7 and Path("run/result.json").exists()
    rhoflow.sgd(small, out="other")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_sweep_never_writes_to_another_run_under_its_old_name(small, bits, is_removed):
    def replace_folder():
        shutil.rmtree("run") if is_removed else os.rename("run", "moved")
        rhoflow.limit(small, out="run")

    ending = pytest.raises(OSError, match="run-rescued-1") if is_removed else nullcontext()
    with ThreadPoolExecutor(1, initializer=replace_folder) as executor, ending:
        rhoflow.sweep(small, run="sgd", seeds=2, executor=executor, out="run")
    assert bits(rhoflow.load("run")) == bits(rhoflow.limit(small))
    assert len(rhoflow.resume("run-rescued-1" if is_removed else "moved").runs) == 2


def test_the_stubs_match_the_native_module():
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "rhoflow._native"], check=True)
