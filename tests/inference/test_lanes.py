import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from seewhy.inference.lanes import Lanes


def test_lanes_have_one_thread_each_and_leave_the_programs_count_alone(request):
    request.addfinalizer(lambda: torch.set_num_threads(1))
    torch.set_num_threads(2)
    together = threading.Barrier(3, timeout=10)
    assert (
        Lanes(3).map(lambda _: (together.wait(), torch.get_num_threads())[1], range(3)) == [1] * 3
    )
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
