"""Measurements of time and peak memory, each appended to a CSV file as it is made."""

import csv
import multiprocessing
import os
import resource
import signal
import statistics
import subprocess
import sys
import threading
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

COLUMNS = ["size", "method", "work", "interface", "seconds", "peak_gb", "rmspe"]
# Rows whose interface is "agreement" hold a measure of that in place of seconds.
LINE = "{:20}{:12}{:28}{:11}{:>10}{:>9}  {}"
PER_GB = 1e9 if sys.platform == "darwin" else 1e9 / 1024  # ru_maxrss is in bytes, or KiB


@dataclass(frozen=True)
class Log:
    path: Path
    size: str = ""
    method: str = ""

    def add(self, work, interface, seconds, peak=None, rmspe=None):
        numbers = ["" if value is None else f"{value:.4g}" for value in (seconds, peak, rmspe)]
        row = [self.size, self.method, work, interface, *numbers]
        print(LINE.format(*row), flush=True)
        with self.path.open("a", newline="", encoding="utf-8") as file:
            csv.writer(file).writerow(row)

    def call(self, work, function, repeats=1, score=None):
        """The median of the repeats. The peak is the process's, up to now."""
        times = []
        for _ in range(repeats):
            result, start = None, time.perf_counter()
            result = function()
            times.append(time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / PER_GB
        self.add(work, "Python", statistics.median(times), peak, score and score(result))
        return result

    def command(self, work, *words, repeats=1):
        runs = [run([sys.executable, "-m", "v3n", *words]) for _ in range(repeats)]
        if any(status for status, *_ in runs):
            sys.exit(f"v3n {words[0]} failed: {runs[0][3]}")
        self.add(work, "command", statistics.median(run[1] for run in runs), runs[0][2])


def run(words, limit=None):
    """A program's exit status, seconds, peak memory and output. It is killed after `limit`."""
    start = time.perf_counter()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    with subprocess.Popen(list(map(str, words)), text=True, **options) as process:

        def kill():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(limit or 1e6, kill)
        timer.start()
        try:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
            kill()
    return status, time.perf_counter() - start, usage.ru_maxrss / PER_GB, printed


def _quietly(function, *arguments):
    warnings.simplefilter("ignore", UserWarning)
    function(*arguments)


def apart(function, *arguments):
    """Call in a fresh process, so that the peak memory and the thread pools are its own."""
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_quietly, args=(function, *arguments))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"{function.__name__} failed.")
