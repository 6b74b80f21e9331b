"""One server under 32 clients and under overload, on loopback, and what each call costs it.

The tables are printed as they stand in docs/sizing.md.
"""

import atexit
import gc
import math
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import numpy as np
import psutil

from benchmarks.report import SHARED, is_short, row
from deploy import processes
from seewhy.client import Client
from seewhy.errors import SeewhyError
from seewhy.settings import Settings

CLIENTS = 32
CAPACITY = 48  # The default of SEEWHY_MAX_CALLS, up to twelve cores.
BUSY_SHARE = 0.7  # What the autoscalers aim at.
DAY = 86_400


@contextmanager
def closed_server():
    """All four services behind TLS and a token. Yields the process, and a maker of clients."""
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        subprocess.run(["sh", processes.ROOT / "deploy/make-secrets.sh", folder], check=True)
        env = {
            "SEEWHY_MODEL_DIR": str(SHARED / "models"),
            "SEEWHY_DATA_DIR": f"{name}/data",
            "SEEWHY_MAX_CALLS": str(CAPACITY),
            "SEEWHY_TOKENS_FILE": f"{name}/tokens/tokens",
            "SEEWHY_TLS_CERT": f"{name}/tls/tls.crt",
            "SEEWHY_TLS_KEY": f"{name}/tls/tls.key",
        }
        server = processes.server(folder, 0, env)
        stack.callback(server.kill)
        token = (folder / "client/token").read_text()
        settings = Settings(token=token, server_ca=folder / "client/ca.crt")

        def connect():
            address = server.wait_until_ready().events("ready")[0]["listen"]
            return stack.enter_context(Client(address, settings, busy_seconds=0))

        yield psutil.Process(server.child.pid), connect


def answers_alone(calls, client):
    """Each call's answer from the idle server, once its figures are seen to be the library's."""
    with ThreadPoolExecutor(1) as pool:
        expected = pool.map(lambda call: call.library(), calls)
        answers = {call: call.ask(client) for call in calls}
    for call, figures in zip(calls, expected, strict=True):
        np.testing.assert_allclose(call.figures(answers[call]), figures, 1e-6, err_msg=call.what)
    return answers


def keep_busy(workers, calls, seconds):
    """Calls a second, as workers take the next in turn until a round ends after this long."""
    start, lock = time.perf_counter(), threading.Lock()

    def rounds():
        yield from calls
        while time.perf_counter() - start < seconds:
            yield from calls

    def take(turns):
        with lock:
            return next(turns, None)

    def work(worker, turns):
        return sum(1 for _ in map(worker, iter(partial(take, turns), None)))

    with ThreadPoolExecutor(len(workers)) as pool:
        done = sum(pool.map(partial(work, turns=rounds()), workers))
    return done / (time.perf_counter() - start)


@contextmanager
def watching_memory(server):
    sizes, finished = [], threading.Event()

    def watch():
        while not finished.wait(0.2):
            sizes.append(server.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    yield sizes
    finished.set()


def steady(server, connect, answers, seconds):
    calls, times, wrong, lost = list(answers), defaultdict(list), [], []

    def ask(client, call):
        start = time.perf_counter()
        try:
            if call.ask(client) != answers[call]:
                wrong.append(call.what)
        except SeewhyError as error:
            lost.append(error)
        times[call.what].append(1000 * (time.perf_counter() - start))

    def library(threads_a_core):
        threads = [lambda call: call.library()] * threads_a_core * Settings().threads
        return keep_busy(threads, calls, seconds / 15)

    # The library runs before and after, and is taken at the better of two thread counts.
    before = library(1), library(2)
    clients = [partial(ask, connect()) for _ in range(CLIENTS)]
    with watching_memory(server) as sizes:
        served = keep_busy(clients, calls, seconds)
    best = np.mean([before, (library(1), library(2))], axis=0).max()

    row(f"Calls from {CLIENTS} clients in {seconds} s", sum(map(len, times.values())))
    row("  wrong", len(wrong), at_most=0)
    row("  lost", len(lost), at_most=0)
    row("  calls a second", served)
    row("  as a share of the library's", 100 * served / best, "%", at_least=85)
    fifths = [np.median(part) for part in np.array_split(sizes, 5)]
    row("The server's peak memory", max(sizes), "MB")
    row("  median of the last fifth over the second", fifths[4] - fifths[1], "MB", at_most=50)
    latencies = [(what, *milliseconds(taken, [50, 95, 99])) for what, taken in times.items()]
    print_table(("Call", "Median", "95%", "99%"), latencies)
    if wrong or lost:
        raise SystemExit(f"wrong: {set(wrong)}; lost: {set(map(str, lost))}")


class Flood:
    """One request, sent without waiting for answers, and with none of the client's patience."""

    def __init__(self, client, method, request):
        self._client, self._name = client, method.partition("/")[2]
        self._token = [("authorization", f"Bearer {client.settings.token.get_secret_value()}")]
        self._method = client.channel.unary_unary(f"/seewhy.v1.{method}")
        self._request, self._taken = request.SerializeToString(), {}
        self._expected = self._send().result()
        # This process has the library loaded, and a sweep of that would count as the server's time.
        gc.freeze()
        atexit.register(gc.unfreeze)

    def at_four_times_the_rate(self, seconds):
        rate = 4 * keep_busy([lambda _: self._send().result()] * 4, range(4), seconds / 5)
        calls = [self._send() for _ in range(CAPACITY)]
        # This is answered once those have arrived, so the line starts full.
        list(self._client.list_jobs())
        start = time.perf_counter()
        for number in range(math.ceil(rate * seconds)):
            time.sleep(max(0, start + number / rate - time.perf_counter()))
            calls.append(self._send())
        return self._outcome(f"`{self._name}` at four times its rate, {rate:.0f} a second", calls)

    def in_one_burst(self):
        calls = [self._send() for _ in range(4 * CAPACITY)]
        return self._outcome(f"{len(calls)} `{self._name}` calls in one burst", calls)

    def _send(self):
        start, call = time.perf_counter(), self._method.future(self._request, 300, self._token)
        call.add_done_callback(lambda _: self._taken.update({call: time.perf_counter() - start}))
        return call

    def _outcome(self, what, calls):
        refused = [call for call in calls if call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED]
        answers = [call.result() for call in set(calls) - set(refused)]
        assert set(answers) == {self._expected}, "a call that the server took got a wrong answer"
        processes.wait_for(lambda: self._taken.keys() >= set(calls), 10)
        # With no refusal, the excess waited, and the time that counts is that of its answers.
        times = [1000 * self._taken[call] for call in refused or calls]
        row(f"{what}: the slowest refusal", max(times), "ms", at_most=100)
        return what, f"{len(answers):,}", f"{len(refused):,}", *milliseconds(times, [50, 99, 100])


def overload(client, explain, anova, seconds):
    """The model's calls leave Python's lock free, and those of statistics mostly hold it."""
    maps = Flood(client, "DetectionService/Explain", explain)
    tables = Flood(client, "StatsService/Anova", anova)
    rows = [flood.at_four_times_the_rate(seconds) for flood in (maps, tables)]
    heads = "Load", "Answered", "Refused", "Median refusal", "99%", "Slowest"
    print_table(heads, [*rows, maps.in_one_burst()])


def milliseconds(times, percentiles):
    return [f"{cut:,.0f} ms" for cut in np.percentile(times, percentiles)]


def costs(server, client, makers, rounds, seconds):
    """The server's processor time for each kind of call, while such calls fill its cores."""

    def price(calls):
        sizes = []
        workers = [lambda call: sizes.append(call.ask(client).ByteSize())] * Settings().threads
        calls[0].ask(client)
        before = sum(server.cpu_times()[:2])
        keep_busy(workers, calls, seconds)
        each = (sum(server.cpu_times()[:2]) - before) / len(sizes)
        cores = (f"{each * count / DAY / BUSY_SHARE:,.2f}" for count in (1e4, 1e5, 1e6))
        return calls[0].what, f"{1000 * each:,.0f} ms", f"{np.mean(sizes) / 1e3:,.1f} kB", *cores

    print_table(
        ("Call", "Core time", "Answer", "Cores for 10,000 a day", "100,000", "1,000,000"),
        [price([make(number) for number in rounds]) for make in makers],
    )


def print_table(heads, rows):
    lines = (f"| {' | '.join(cells)} |" for cells in (heads, *rows))
    print("", next(lines), "|---" * len(heads) + "|", *lines, "", sep="\n", flush=True)


def main():
    short = is_short()
    rounds = range(1) if short else range(0, 55, 7)
    with closed_server() as (server, connect):
        # The server starts while this is imported.
        from benchmarks import load_calls

        method = load_calls.QUICK_MAP if short else None
        calls = [call for number in rounds for call in load_calls.mixed(number, method)]
        client = connect()
        steady(server, connect, answers_alone(calls, client), 1 if short else 300)
        floods = load_calls.explain_request(0, method), load_calls.anova_request(0)
        overload(client, *floods, 0.3 if short else 10)
        costs(server, client, load_calls.PRICED[: 2 if short else None], rounds, 0 if short else 2)


if __name__ == "__main__":
    main()
