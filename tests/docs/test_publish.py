"""The command that measures the manual's tables again, on a manual and scripts of its own."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
publish = runpy.run_path(str(ROOT / "benchmarks/publish.py"))


def block(command, inside="old"):
    return f"<!-- python {command} -->\n\n{inside}\n\n<!-- end -->\n"


@pytest.fixture
def page(tmp_path):
    for folder in ("docs", "benchmarks"):
        (tmp_path / folder).mkdir()
    scripts = {
        "echo": r"import sys; print('µ\\1', *sys.argv[1:])",
        "fails": "print(1); 1/0",
        "machine": "print('PC')",
    }
    for name, code in scripts.items():
        (tmp_path / f"benchmarks/{name}.py").write_text(code, encoding="utf-8")
    (tmp_path / "outside.py").write_text("print('new')")
    return tmp_path / "docs/page.md"


def test_only_the_chosen_blocks_and_the_machine_are_written(page):
    def manual(machine, second):
        others = block("benchmarks/echo.py first"), block("benchmarks/echo.py second", second)
        return "\nProse\n\n".join([block("benchmarks/machine.py", machine), *others])

    page.write_text(manual("old", "old"))
    assert publish["main"](["second"], page.parents[1]) == 0
    assert page.read_text(encoding="utf-8") == manual("PC", r"µ\1 second")


@pytest.mark.parametrize(
    "bad", [block("benchmarks/fails.py"), block("benchmarks/../outside.py"), "<!-- python benchmarks/echo.py a -->\n"]
)
def test_a_block_that_fails_is_left_and_fails_the_run(page, bad):
    page.write_text(bad + block("benchmarks/echo.py b"))
    assert publish["main"]([], page.parents[1]) == 1
    assert page.read_text(encoding="utf-8") == bad + block("benchmarks/echo.py b", r"µ\1 b")


def test_every_block_in_the_manual_has_its_script_and_its_end():
    for page, line in publish["blocks"](ROOT, []):
        assert (ROOT / line.split()[1]).is_file()
        assert "measured anew" in publish["rewritten"](page.read_text(encoding="utf-8"), line, "measured anew")
