"""Timing a command as a user meets it: a fresh process, to its first output and to its end."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

KECHAT = [sys.executable, "-m", "kechat"]


class Timing(NamedTuple):
    seconds: float
    first_line: float
    gigabytes: float
    out: str  # its first line


def timed(words, cache, status=0):
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)),
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=os.environ | {"KECHAT_CACHE": str(cache)},
        )
        line, first = process.stdout.readline(), time.perf_counter() - started
        process.stdout.read()
        _, ended, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = (
            time.perf_counter() - started,
            os.waitstatus_to_exitcode(ended),
        )
        if process.returncode != status:
            errors.seek(0)
            sys.exit(f"{words} failed:\n{errors.read()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Timing(seconds, first, usage.ru_maxrss * unit / 1e9, line.strip())
