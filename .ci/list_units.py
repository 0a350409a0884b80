"""Prints the translation units that between them hold every C and C++ file of the project.

Its argument is a unity build's folder. Run it from the project's root.
"""

import json
import re
import subprocess
import sys
from pathlib import Path


def main() -> None:
    listing = ["git", "ls-files", "-co", "--exclude-standard", "*.c", "*.cc"]
    left = {Path(p).resolve() for p in subprocess.check_output(listing, text=True).splitlines()}
    units = []
    for entry in json.loads(Path(sys.argv[1], "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.parent.name != "Unity":
            continue
        parts = {Path(p).resolve() for p in re.findall(r'^#include "(.+)"', unit.read_text(), re.M)}
        if parts & left:
            units.append(unit)
        left -= parts
    print(*units, *sorted(left), sep="\n")


if __name__ == "__main__":
    main()
