"""Ends flowgraphs in a way that Python blocks survive.

A flowgraph's C++ destructor stops its threads and waits for them. It does so with the interpreter's
lock held, which a Python block's thread needs, and at exit it comes after the interpreter has begun
to kill such threads. So each flowgraph is stopped and waited for here, ahead of its destructor.
"""

import atexit
import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any

from gnuradio import gr  # type: ignore[attr-defined]


class _Run:
    """Holds the C++ side of a flowgraph that has been started, until its threads have ended."""

    def __init__(self, top: Any) -> None:
        self.flowgraph = top._impl
        self.top = weakref.ref(top, self._dropped)
        self.stopped = False

    def stop(self) -> None:
        # A second stop aborts the program if it meets a Message Strobe that is still stopping.
        if not self.stopped:
            self.stopped = True
            gr.top_block_stop_unlocked(self.flowgraph)

    def end(self) -> None:
        self.stop()
        gr.top_block_wait_unlocked(self.flowgraph)
        _runs.pop(id(self.flowgraph), None)

    def _dropped(self, _: object) -> None:
        # The garbage collector may run in a block's thread, which can't wait for itself. The next
        # start or the exit then does the waiting.
        if isinstance(threading.current_thread(), threading._DummyThread):
            self.stop()
        else:
            self.end()


_runs: dict[int, _Run] = {}


def _starting(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapped(top: Any, *args: Any, **kwargs: Any) -> None:
        for run in _runs.copy().values():
            if run.top() is None:
                run.end()
        _runs.setdefault(id(top._impl), _Run(top)).stopped = False
        method(top, *args, **kwargs)

    return wrapped


def _stopping(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapped(top: Any) -> None:
        method(top)
        if run := _runs.get(id(top._impl)):
            run.stopped = True

    return wrapped


def _end_all() -> None:
    for run in _runs.copy().values():
        run.end()


def end_safely() -> None:
    """Watch every flowgraph from now on, since a block is never told which one it is in."""
    gr.top_block.start = _starting(gr.top_block.start)
    gr.top_block.unlock = _starting(gr.top_block.unlock)
    gr.top_block.stop = _stopping(gr.top_block.stop)
    atexit.register(_end_all)
