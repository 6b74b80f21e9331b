"""The threads on which models run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Thread

import torch

from seewhy.errors import InvalidInputError
from seewhy.parallel import in_parallel
from seewhy.settings import Settings


class Lanes:
    """One single-threaded lane a core, shared by all calls.

    PyTorch's last digits depend on how many threads an operation gets. With always one, a result
    is the same alone or under load, on any number of workers, and a batch keeps every core busy.
    """

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(
            count, "lane", partial(_use_one_thread, torch.get_num_threads())
        )

    def run[OutT](self, work: Callable[[], OutT]) -> OutT:
        return self.map(lambda _: work(), [None])[0]

    def map[InT, OutT](self, work: Callable[[InT], OutT], items: Iterable[InT]) -> list[OutT]:
        return in_parallel(self._pool, work, items)


#: The process's lanes, so that all its models share the cores.
lanes_for = cache(Lanes)


def _use_one_thread(usual_count: int) -> None:
    # A thread's first query sets it to the process's count, which must not happen afterwards.
    torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    # That also changed the count for the program's future threads; another thread can undo it.
    restoring = Thread(target=torch.set_num_threads, args=(usual_count,))
    restoring.start()
    restoring.join()


def choose_device(settings: Settings) -> torch.device:
    """CUDA when it is present, unless SEEWHY_DEVICE says otherwise."""
    if settings.device == "auto":
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    else:
        device = torch.device(settings.device)
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise InvalidInputError(f"SEEWHY_DEVICE is {device}, which this machine does not have")
        # TF32 keeps three digits, which moves maps by more than they may differ from the CPU's.
        torch.backends.cudnn.allow_tf32 = False
    return device
