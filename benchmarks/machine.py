"""Say which machine this is."""

import platform
import re
from pathlib import Path

from joblib import cpu_count


def processor():
    table = Path("/proc/cpuinfo")  # on Linux, platform.processor() gives only the architecture
    named = re.search(r"model name\s*: (.+)", table.read_text()) if table.exists() else None
    return re.sub(r"\((R|TM)\)", "", named[1]) if named else platform.processor()


if __name__ == "__main__":
    software = f"{platform.system()} and Python {platform.python_version()}"
    print(f"Measured on {cpu_count()} cores of one machine ({processor()}), with {software}.")
