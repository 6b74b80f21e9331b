"""One server under 32 clients and under overload, on loopback, and what each call costs it.

The tables are printed as they stand in docs/sizing.md.
"""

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
        times[call.what].append(time.perf_counter() - start)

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
    print_table(
        ("Call", "Median", "95%", "99%"),
        [
            (what, *(f"{1000 * cut:,.0f} ms" for cut in np.percentile(taken, [50, 95, 99])))
            for what, taken in times.items()
        ],
    )
    if wrong or lost:
        raise SystemExit(f"wrong: {set(wrong)}; lost: {set(map(str, lost))}")


def overload(client, request, seconds):
    """`Explain` comes at four times the rate that the server manages, after a start at full."""
    expected = client.detection.Explain(request)
    rate = keep_busy([client.detection.Explain] * 4, [request] * 4, seconds / 5)
    method = client.channel.unary_unary("/seewhy.v1.DetectionService/Explain")
    token = [("authorization", f"Bearer {client.settings.token.get_secret_value()}")]
    message, taken = request.SerializeToString(), {}

    def send():
        start, call = time.perf_counter(), method.future(message, 300, token)
        call.add_done_callback(lambda _: taken.setdefault(call, time.perf_counter() - start))
        return call

    calls, start = [send() for _ in range(CAPACITY)], time.perf_counter()
    for number in range(math.ceil(4 * rate * seconds)):
        time.sleep(max(0, start + number / (4 * rate) - time.perf_counter()))
        calls.append(send())
    report_overload("At four times the server's rate", calls, taken, expected)
    calls = [send() for _ in range(4 * CAPACITY)]
    report_overload(f"{len(calls)} calls in one burst", calls, taken, expected)


def report_overload(what, calls, taken, expected):
    processes.wait_for(lambda: all(call in taken for call in calls), 310)
    refused = [taken[call] for call in calls if call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED]
    answered = [expected.FromString(call.result()) for call in calls if not call.exception()]
    row(f"{what}: refused", len(refused))
    row("  the median refusal", 1000 * np.median(refused), "ms")
    row("  the slowest refusal", 1000 * max(refused), "ms", at_most=100)
    row("  answered", len(answered))
    unanswered = len(calls) - len(refused) - answered.count(expected)
    row("  neither refused nor answered rightly", unanswered, at_most=0)
    if unanswered:
        raise SystemExit("calls that the server took did not finish")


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
        overload(client, load_calls.explain_request(0, method), 0.5 if short else 30)
        costs(server, client, load_calls.priced(not short), rounds, 0.1 if short else 5)


if __name__ == "__main__":
    main()
