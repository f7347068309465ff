"""Where a sweep's cells, and the files of a folder, run."""

import contextlib
import functools
import logging
import multiprocessing
import numbers
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from typing import Any

_LOOPBACK = "127.0.0.1"
_MAX_WORKERS = 1024


def worker_count(workers: int | None) -> int:
    if workers is None or workers == -1:
        return os.cpu_count() or 1
    if not (isinstance(workers, numbers.Integral) and 1 <= workers <= _MAX_WORKERS):
        raise ValueError(f"workers must be an integer from 1 to {_MAX_WORKERS}, not {workers!r}")
    return workers


def _one_thread() -> Any:
    """A threaded BLAS would fight the other workers for cores, and round differently."""
    import scipy.linalg  # noqa: F401 (it may bring a BLAS of its own, which must be loaded first)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _on_one_thread(work: Callable[..., Any], *arguments: Any) -> Any:
    with _one_thread():
        return work(*arguments)


@contextlib.contextmanager
def local_dask(workers: int | None = None) -> Iterator[Executor]:
    """The executor of a new Dask cluster on this machine, which listens on loopback only."""
    try:
        from distributed import Client, LocalCluster, Status
    except ImportError:
        raise ValueError("Dask is not installed: pip install 'dask[distributed]'") from None

    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=worker_count(workers),
            threads_per_worker=1,
            host=_LOOPBACK,
            # Dask serves HTTP even without its dashboard.
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=scratch,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(_ignore_interrupts)
        try:
            yield client.get_executor(pure=False)
        except BaseException:
            # A worker would finish its task first. A nanny that is closing does not restart it.
            for nanny in cluster.workers.values():
                nanny.status = Status.closing_gracefully
                with contextlib.suppress(ProcessLookupError, TypeError):  # It has ended already.
                    os.kill(nanny.pid, signal.SIGTERM)
            raise


def _ignore_interrupts() -> None:
    """A terminal sends Ctrl-C to the workers too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and don't outlive it if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _ignore_interrupts()
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _process_pool(workers: int) -> Iterator[Executor]:
    """A pool whose workers end at once, in mid-task, when the caller gives up."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_follow_parent) as pool:
        try:
            yield pool
        except BaseException:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


def run_all(
    work: Callable[..., Any],
    tasks: Mapping[str, tuple],
    finished: Callable[[str, Any], None],
    workers: int | None,
    executor: Executor | None,
) -> None:
    """Call `finished(key, work(*arguments))` for each task as it ends. An error stops all."""
    if executor is not None and workers is not None:
        raise ValueError("give workers or an executor, not both")
    work = functools.partial(_on_one_thread, work)
    workers = min(worker_count(workers), len(tasks))
    if executor is None and workers <= 1:
        for key, arguments in tasks.items():
            finished(key, work(*arguments))
        return
    if executor is None:
        try:
            pickle.dumps(list(tasks.values()))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ValueError(
                f"an estimator or channel can't be sent to another process ({error}): define it "
                "at the top level of a module, or pass workers=1"
            ) from None
    running = contextlib.nullcontext(executor) if executor else _process_pool(workers)
    # Threads share one limit, which the first of them to finish would otherwise lift.
    with _one_thread(), running as pool:
        futures = {pool.submit(work, *arguments): key for key, arguments in tasks.items()}
        try:
            for future in as_completed(futures):
                finished(futures[future], future.result())
        finally:
            if executor is not None:
                for future in futures:
                    future.cancel()
