"""Signals, the GIL and forked processes during long calls."""

import multiprocessing
import signal
import sys
import threading

import numpy as np
import pytest
from graphband import Graph

POINTS = np.random.default_rng(0).random((100_000, 2))


def test_ctrl_c_interrupts_from_a_thread_that_needs_the_gil() -> None:
    graph = Graph(POINTS, sigma=0.01, radius=0.03)
    signals = np.tile(POINTS, 20)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    # Without the interrupt, these million products would take many minutes.
    with pytest.raises(KeyboardInterrupt):
        graph.filter(signals, lowpass=1e-5)
    assert graph.moments(POINTS[:, 0], 1) > 0


def count_edges(knn: int) -> int:
    return Graph(POINTS[:20_000], knn=knn).summary["edges"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere multiprocessing does not fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_child_creates_its_own_thread_pool() -> None:
    expected = count_edges(3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_edges, [3]).get(timeout=60) == expected
