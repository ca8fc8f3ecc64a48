"""Print the classic study's table of classifiers, whose features change with the detector.

python benchmarks/classic.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

STUDY = Path(__file__).parents[1] / "examples" / "classic_study.py"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as pictures:
        tables = subprocess.check_output([sys.executable, STUDY, pictures], encoding="utf-8")
    print(tables.strip().split("\n\n")[-1])
