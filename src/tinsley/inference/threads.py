"""BLAS threads: one for Tinsley's small matrices, and the user's own setting for their code."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from threadpoolctl import ThreadpoolController


@contextmanager
def single_threaded() -> Iterator[Callable[[], AbstractContextManager[object]]]:
    """Limit BLAS to one thread, which is faster here and the same on any machine.

    Gives a context manager that puts the earlier limit back for a while.
    """
    blas = ThreadpoolController().select(user_api="blas")
    before = {library["prefix"]: library["num_threads"] for library in blas.info()}
    with blas.limit(limits=1):
        yield lambda: blas.limit(limits=before)
