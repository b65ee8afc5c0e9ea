"""Times generated code against its peers: python -m benchmarks.generated_code.run [WORD ...]

Everything runs in float64 on one core, in turns, and every result is checked against generated numba's.
A figure is the least processor time of its rounds. Words choose the workloads whose names contain one.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.generated_code import models, peers
from benchmarks.generated_code.workloads import BOUND, MAIN, OTHER, WORKLOADS, Workload
from derive.generate import Generated, compile_model
from derive.model.load import model_from_text
from derive.model.model import Model, Source

Timer = Callable[[], tuple[float, Any]]

ROUNDS = 9
SHORT_RUN = 500
ONE_THREAD = "--xla_cpu_multi_thread_eigen=false"
TUNING = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
SLOW = ("generated numpy", "direct numpy", "PyTorch", "lambdify")

_jax_runs: peers.Runs = {}


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    """The second of two calls, so that each contender meets the caches as it left them."""
    run()
    start = time.process_time()
    result = run()
    return time.process_time() - start, np.concatenate([np.ravel(np.asarray(part)) for part in result])


def start_jax(flags: str) -> None:
    os.environ["XLA_FLAGS"] = flags


def prepare_jax(place: int) -> list[str]:
    _jax_runs.clear()
    _jax_runs.update(peers.jax_runs(WORKLOADS[place]()))
    return list(_jax_runs)


def time_jax(name: str) -> tuple[float, Any]:
    return timed(_jax_runs[name])


def in_worker(worker: ProcessPoolExecutor, name: str) -> tuple[float, Any]:
    return worker.submit(time_jax, name).result()


def model_of(text: str) -> Model:
    return model_from_text(Source("benchmark.toml", text), "benchmark")


def generated(work: Workload, backend: str) -> Callable[[], Any]:
    code, kind = Generated(model_of(work.model), backend), "loop" if work.samples else "rk4"
    arguments = work.constants | work.state | work.samples | ({} if work.samples else {"steps": work.steps})
    return partial(getattr(code.module, code.function_name(kind, "train")), **arguments)


def measure(place: int, workers: dict[str, ProcessPoolExecutor]) -> dict[str, float]:
    """Nanoseconds a step, for each contender."""
    work = WORKLOADS[place]()
    short = work.first(SHORT_RUN if work.steps > 1000 else work.steps // 4)
    runs = {"generated numba": generated(work, "numba"), **peers.sklearn_runs(work)}
    runs |= {"generated numpy": generated(short, "numpy"), **peers.numpy_runs(short)}
    runs |= peers.torch_runs(short) | peers.lambdify_runs(short)
    timers: dict[str, Timer] = {name: partial(timed, run) for name, run in runs.items()}
    for suffix, worker in workers.items():
        timers |= {
            name + suffix: partial(in_worker, worker, name)
            for name in worker.submit(prepare_jax, place).result()
        }
    expected = {each.steps: timed(generated(each, "numba"))[1] for each in (work, short)}
    best = dict.fromkeys(timers, np.inf)
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            seconds, state = timer()
            steps = short.steps if name in SLOW else work.steps
            np.testing.assert_allclose(
                state, expected[steps], rtol=1e-7, atol=1e-9, err_msg=f"{work.name}: {name}"
            )
            best[name] = min(best[name], seconds / steps * 1e9)
    return best


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def compare(words: list[str]) -> None:
    workers = {
        suffix: ProcessPoolExecutor(1, get_context("spawn"), start_jax, (flags,))
        for suffix, flags in {"": ONE_THREAD, ", tuned": f"{ONE_THREAD} {TUNING}"}.items()
    }
    labels = [(work.group, work.name) for work in (make() for make in WORKLOADS)]
    for group in (MAIN, OTHER, BOUND):
        print(f"\n### {group}\n\nNanoseconds a step.\n")
        row(
            "workload",
            "generated numba",
            "fastest peer",
            "which",
            "gain",
            "default JAX",
            "scikit-learn",
            *SLOW,
            "numpy gain",
        )
        row(*["---"] * 12)
        gains = []
        for place, (its_group, name) in enumerate(labels):
            if its_group != group or (words and not any(word in name for word in words)):
                continue
            best = measure(place, workers)
            peer = min((each for each in best if each.startswith(("JAX", "scikit"))), key=best.__getitem__)
            gains.append(best[peer] / best["generated numba"])
            others = [best.get(each, "") for each in ("JAX", "scikit-learn", *SLOW)]
            numpy_gain = best["direct numpy"] / best["generated numpy"]
            row(
                name,
                f"{best['generated numba']:,.1f}",
                best[peer],
                peer,
                f"{gains[-1]:.2f}x",
                *others,
                f"{numpy_gain:.2f}x",
            )
        if gains:
            print(f"\nGeometric mean {geometric_mean(gains):.2f}x, least {min(gains):.2f}x.")
    for worker in workers.values():
        worker.shutdown()


def single_call() -> None:
    def direct(x: Any, d: Any, eta: float, W1: Any, b1: Any, W2: Any, b2: Any) -> Any:
        hidden = expit(x @ W1 + b1)
        y = expit(hidden @ W2 + b2)
        outer = eta * (d - y) * y * (1 - y)
        inner = (W2 @ outer) * hidden * (1 - hidden)
        return W1 + np.outer(x, inner), b1 + inner, W2 + np.outer(hidden, outer), b2 + outer

    work = WORKLOADS[0]()
    arguments = {name: rows[0] for name, rows in work.samples.items()} | work.constants | work.state
    functions = {"generated": compile_model(model_of(work.model)).train, "direct": direct}
    best, states = dict.fromkeys(functions, np.inf), []
    for name, function in [*functions.items()] * ROUNDS:
        seconds, state = timed(lambda f=function: [f(**arguments) for _ in range(1000)].pop())  # type: ignore[misc]
        best[name] = min(best[name], seconds * 1000)
        states.append(state)
    np.testing.assert_allclose(*states[:2])
    print(
        f"\nOne call on a 2-4-1 network: generated numpy {best['generated']:.1f} µs with its checks,", end=" "
    )
    print(f"direct numpy {best['direct']:.1f} µs: {best['direct'] / best['generated']:.2f}x.")


def generation() -> None:
    print("\n### From a model's text to a callable numpy step\n\nThe code is the same at every width.\n")
    row("layers", "ms", "ms a layer")
    row(*["---"] * 3)
    for layers in (2, 5, 10, 25, 50):
        times = []
        for attempt in range(4):
            # Other names each time, so that no cache can answer.
            text = models.network(layers)
            for name in ("W", "I", "O", "eta"):
                text = text.replace(name, f"{name}_{layers}_{attempt}_")
            start = time.process_time()
            assert callable(compile_model(model_of(text)).train)
            times.append((time.process_time() - start) * 1000)
        row(layers, min(times), f"{min(times) / layers:.1f}")


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    generation()
    single_call()
    compare(sys.argv[1:])
