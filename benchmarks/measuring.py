"""Timing and tables, for the scripts beside this one. A script prints only finished Markdown on stdout."""

import subprocess
import sys
import time


def timed(work, *arguments, **options):
    """Return the result of one call, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


def best_seconds(work, *arguments, repeats=3, **options):
    """Return the least time of a few calls."""
    return min(timed(work, *arguments, **options)[1] for _ in range(repeats))


def command(*words):
    """Return the words that run ``heatlens WORDS`` in a new process."""
    return [sys.executable, "-m", "heatlens", *map(str, words)]


def command_seconds(*words, repeats=3):
    """Return the least time of ``heatlens WORDS``, start-up included. It must succeed."""
    return best_seconds(subprocess.run, command(*words), repeats=repeats, check=True, stdout=subprocess.DEVNULL)


def header(*titles, left=1):
    """Start a table. Its first ``left`` columns hold words, and the others figures."""
    print()
    row(*titles)
    print("|" + "---|" * left + "--:|" * (len(titles) - left))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def say(sentence):
    """Print a paragraph."""
    print(f"\n{sentence}", flush=True)
