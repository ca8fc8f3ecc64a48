"""Measure the manual's tables again.

    python benchmarks/publish.py [--list] [WORD...]

A measured block of a page stands between ``<!-- python benchmarks/SCRIPT.py ARGUMENTS -->`` and ``<!-- end -->``. Each
such command is run, one at a time, and what it prints replaces its block. A command that fails leaves its block as it
was. With WORDs, only the blocks whose page or command holds one of them are measured. Run nothing else meanwhile.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from heatlens.output import atomic_file

ROOT = Path(__file__).resolve().parents[1]
START = re.compile(r"^<!-- (python .+?) -->$", re.MULTILINE)
MACHINE = "python benchmarks/machine.py"  # this block is written whenever another on its page is
NEEDS_A_SCREEN = {"viewer.py"}


class Failure(Exception):
    """One block could not be measured."""


def blocks(root, words):
    """Return each chosen block, as its page and its command."""
    chosen = []
    for page in sorted((root / "docs").rglob("*.md")):
        commands = list(dict.fromkeys(START.findall(page.read_text("utf-8"))))
        wanted = [line for line in commands if not words or any(word in f"{page.name} {line}" for word in words)]
        chosen += [(page, line) for line in commands if line in wanted or (wanted and line == MACHINE)]
    return chosen


def measure(root, line):
    """Run a block's command, and return what it prints."""
    _, name, *arguments = shlex.split(line)
    script = (root / name).resolve()
    if script.parent != (root / "benchmarks").resolve() or script.suffix != ".py" or not script.is_file():
        raise Failure(f"{name} is not a script in benchmarks/")
    words = [sys.executable, str(script), *arguments]
    if script.name in NEEDS_A_SCREEN and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        if not shutil.which("xvfb-run"):
            raise Failure("it needs a display, or xvfb-run")
        words = ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24", *words]
    done = subprocess.run(
        words, cwd=root, stdout=subprocess.PIPE, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"}
    )
    if done.returncode:
        raise Failure(f"it ended with exit code {done.returncode}")
    if not done.stdout.strip():
        raise Failure("it printed nothing")
    return re.sub(r"\n{3,}", "\n\n", done.stdout.strip())


def rewritten(text, line, output):
    """Return a page's text with a new inside for the block of one command."""
    start = f"<!-- {line} -->"
    block = re.compile(rf"^{re.escape(start)}\n(?:(?!<!-- python ).*\n)*?<!-- end -->$", re.MULTILINE)
    text, count = block.subn(lambda _: f"{start}\n\n{output}\n\n<!-- end -->", text)
    if not count:
        raise Failure("its block has no <!-- end -->")
    return text


def publish(root, page, line):
    rewritten(page.read_text("utf-8"), line, "")  # a block with no end fails now, not after the measurement
    output = measure(root, line)
    text = rewritten(page.read_text("utf-8"), line, output)  # read again: the page may have been edited meanwhile
    with atomic_file(page) as scratch:
        scratch.write_text(text, "utf-8", newline="\n")


def main(words=None, root=ROOT):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help="a part of a page's name or of a command")
    parser.add_argument("--list", action="store_true", help="name the blocks, and run nothing")
    arguments = parser.parse_args(words)
    if not (chosen := blocks(root, arguments.words)):
        parser.error("no block matches")
    failed = []
    for page, line in chosen:
        print(f"{page.name}: {line}", flush=True)
        if arguments.list:
            continue
        start = time.perf_counter()
        try:
            publish(root, page, line)
            print(f"  written, after {time.perf_counter() - start:.0f} s")
        except Failure as failure:
            failed.append(f"Left as it was: {page.name}: {line}: {failure}")
    for message in failed:
        print(message, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
