"""Sweeps on threads, on processes and on Dask."""

import multiprocessing
import os
import pickle
import signal
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import rhoflow

DESIGN = {"vary": {"network.width": [8, 16, 32]}, "seeds": 4}


class Inline(Executor):
    """One worker, which counts the bytes that it is sent, and breaks after some answers."""

    def __init__(self, lasts=np.inf):
        self.lasts, self.received, self.answers = lasts, 0, 0

    def submit(self, function, *arguments):
        message, future = pickle.dumps(arguments), Future()
        self.received += len(message)
        if self.answers >= self.lasts:
            future.set_exception(ConnectionError())
        else:
            future.set_result(function(*pickle.loads(message)))
            self.answers += isinstance(future.result(), bytes)
        return future


@pytest.fixture
def on_a_file():
    x = np.random.default_rng(0).normal(size=(4000, 10))
    np.savez("rows.npz", x=x, y=np.sin(x[:, 0]))
    return rhoflow.Experiment(data={"path": "rows.npz"}, train={"steps": 20, "step": 0.01}, output={"points": 3})


def test_threads_give_the_local_bits(small, bits):
    experiment = small.replace({"train.step": None})
    with ThreadPoolExecutor(3) as executor:
        assert bits(rhoflow.sweep(experiment, executor=executor, **DESIGN)) == bits(rhoflow.sweep(experiment, **DESIGN))


def test_processes_need_no_shared_disk_and_keep_no_lock(on_a_file, bits):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork"), os.chdir, ("/",)) as executor:
        first, again = (rhoflow.sweep(on_a_file, "sgd", executor=executor, out="out", **DESIGN) for _ in range(2))
    assert bits(first) == bits(again) == bits(rhoflow.sweep(on_a_file, "sgd", **DESIGN))


def test_a_data_set_travels_once(on_a_file):
    executor = Inline()
    rhoflow.sweep(on_a_file, "sgd", executor=executor, **DESIGN)
    assert 1 < executor.received / Path("rows.npz").stat().st_size < 1.3


def test_a_repeated_call_does_what_is_missing(small, bits):
    with pytest.raises(ConnectionError) as raised:
        rhoflow.sweep(small, executor=Inline(lasts=6), out="out", **DESIGN)
    assert len(raised.value.result.runs) == 5
    repeated = rhoflow.sweep(small, executor=(executor := Inline()), out="out", **DESIGN)
    assert executor.answers == 7
    assert bits(repeated) == bits(rhoflow.resume("out")) == bits(rhoflow.sweep(small, **DESIGN))


def test_a_workers_refusal_is_an_input_error(small):
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    with executor, pytest.raises(rhoflow.InputError, match=r"data\.dim"):
        rhoflow.sweep(small.replace({"data.dim": "inf"}), "flow", executor=executor)


class Lookalike:
    def submit(self, *arguments):
        pytest.fail("a task was sent")


@pytest.mark.parametrize("executor", [Lookalike(), ThreadPoolExecutor, "threads", 0])
def test_what_is_no_executor_is_refused_before_the_work(small, executor):
    refusal = r"executor: .* is not a `concurrent\.futures\.Executor`.*get_executor"
    with pytest.raises(TypeError, match=refusal):
        rhoflow.sweep(small, executor=executor, out="out", **DESIGN)
    assert not Path("out").exists()
    with pytest.raises(ConnectionError):
        rhoflow.sweep(small, executor=Inline(lasts=2), out="out", **DESIGN)
    with pytest.raises(TypeError, match=refusal):
        rhoflow.resume("out", executor=executor)


def blobs_taken_in(dask_worker):
    """Each time that a blob has entered the worker's memory."""
    log = [entry for entry in dask_worker.state.log if str(entry[0]).startswith("rhoflow_blob")]
    return [entry[0] for entry in log if entry[1] == "put-in-memory"]


def test_dask_outlives_a_killed_worker(small, bits):
    experiment = small.replace({"train.step": 2e-5})
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, ThreadPoolExecutor(1) as background:
        victim = min(client.run(os.getpid).values())
        study = background.submit(rhoflow.sweep, experiment, executor=client.get_executor(), out="out", **DESIGN)
        while not study.done() and len(list(Path("out").glob("tasks/run-*.bin"))) < 2:
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
        assert not study.done()
        result = study.result()
        client.wait_for_workers(2)
        taken = client.run(blobs_taken_in, on_error="ignore").values()
    assert max(map(len, taken)) == 2 and all(len(set(blobs)) == len(blobs) for blobs in taken)
    assert bits(result) == bits(rhoflow.sweep(experiment, **DESIGN))
