"""Real processes, killed as a factory's would be. All that listens here is on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from heatlens import InputError, workers

WITHOUT_DASK = "import sys; sys.modules['distributed'] = None; from heatlens.cli import main; sys.exit(main())"
QUIET = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def python(tmp_path):
    """Start Python with these arguments; whatever still runs is ended with the test."""
    started = []

    def start(*words):
        with (tmp_path / f"log-{len(started)}.txt").open("w") as log:
            started.append(psutil.Popen([sys.executable, *map(str, words)], stdout=log, stderr=subprocess.STDOUT))
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def results(out):
    return {file.parent.name: file.stat().st_mtime_ns for file in out.glob("[!.]*/result.json")}


def fill(plates, folder, count):
    for index in range(count):
        plates.copy("bad" if index % 2 else "good", folder / f"p{index:02d}.h5")
    return [(f"p{index:02d}", "reject" if index % 2 else "accept") for index in range(count)]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_cluster_loses_a_worker_and_then_its_client(python, plates, audit, cli, tmp_path):
    expected, out, card = fill(plates, tmp_path / "in", 16), tmp_path / "out", tmp_path / "scheduler.json"
    python("-m", "dask", "scheduler", *QUIET, "--port", 0, "--scheduler-file", card)
    until(lambda: card.exists() and card.read_text().endswith("}"))
    address = json.loads(card.read_text())["address"]
    crew = [python("-m", "dask", "worker", address, *QUIET, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    until(lambda: (tmp_path / "log-0.txt").read_text().count("Register worker") >= 2)
    words = ("batch", tmp_path / "in", "--out", out, "--scheduler", address, *plates.words)

    client = python("-m", "heatlens", *words)
    until(lambda: len(results(out)) >= 2)
    crew[0].kill()
    until(lambda: len(results(out)) >= 8)
    client.kill()
    client.wait()
    finished = results(out)
    assert audit(out)[0] == sorted(finished) and len(finished) < 16

    assert cli(*words).status == 3
    names, rows = audit(out)
    assert [(row["result"], row["verdict"]) for row in rows] == expected
    assert names == [name for name, _ in expected]
    assert finished.items() <= results(out).items()


def test_the_local_pool_survives_a_worker_and_ends_with_its_client(python, plates, audit, here, cli, tmp_path):
    expected, out = fill(plates, tmp_path / "in", 12), tmp_path / "out"
    words = ("batch", tmp_path / "in", "--out", out, "--workers", 1, *plates.words)
    client = python("-c", WITHOUT_DASK, *words)
    until(lambda: len(results(out)) >= 1)
    max(client.children(recursive=True), key=lambda child: child.memory_info().rss).kill()
    until(lambda: len(results(out)) >= 6)
    children = client.children(recursive=True)
    client.kill()
    until(lambda: all(map(is_gone, (client, *children))))
    finished = len(results(out))
    assert "failed" not in (tmp_path / "log-0.txt").read_text()

    assert cli(*words).status == 3
    assert [(row["result"], row["verdict"]) for row in audit(out)[1]] == expected
    assert len(here) == 12 - finished


def test_local_dask_listens_on_loopback_only_and_stops_when_told(python, plates, audit, tmp_path):
    expected, out = fill(plates, tmp_path / "in", 1), tmp_path / "out"
    words = ("--out", out, "--workers", 1, "--watch", "--settle-s", 0.2, *plates.words)
    client = python("-m", "heatlens", "batch", tmp_path / "in", *words)
    until(lambda: (out / "summary.csv").exists() and "accept" in (out / "summary.csv").read_text())
    family = (client, *client.children(recursive=True))
    sockets = [each for process in family for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    client.terminate()
    assert client.wait(60) == 0 or sys.platform == "win32"
    assert audit(out)[0] == [expected[0][0]]
    until(lambda: all(map(is_gone, family)))


def test_a_task_that_kills_its_workers_fails_alone(monkeypatch):
    monkeypatch.setattr(workers, "find_spec", lambda _: None)
    with workers.start_workers(1) as team:
        deadly, harmless = team.submit(os._exit, 1), team.submit(abs, -2)
        with pytest.raises(workers.WorkerDiedError):
            team.result(deadly)
        assert team.result(harmless) == 2
        assert team.threads(1) == workers.cores()
    with pytest.raises(InputError, match=r"heatlens\[cluster\]"), workers.start_workers(1, "tcp://127.0.0.1:1"):
        pass
