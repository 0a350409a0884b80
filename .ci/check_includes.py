"""Checks that includes point one way. Run it from the project's root."""

import re
import subprocess
import sys
from pathlib import Path

LAYERS = ("proto/", "backends/", "clientlib/", "daemon/", "tests/")
PUBLIC_HEADERS = ("acceld/acceld.h", "acceld/acceld.hpp")
HEAVY_LIBRARIES = ("absl/", "google/", "grpc", "spdlog/")

# What files may include, by the first of these prefixes that their path starts with.
ALLOWED = {
    "proto/": ("proto/",),
    "backends/": ("proto/", "backends/"),
    "clientlib/include/": PUBLIC_HEADERS,
    "clientlib/examples/": PUBLIC_HEADERS,
    "clientlib/cli/": ("proto/", "clientlib/cli/", *PUBLIC_HEADERS),
    "clientlib/": ("proto/", "backends/", "clientlib/src/", *PUBLIC_HEADERS),
    "daemon/common/": ("proto/", "daemon/common/"),
    "daemon/gateway/": (
        "proto/",
        "daemon/common/",
        "daemon/gateway/",
        "daemon/metrics/",
        *PUBLIC_HEADERS,
    ),
    "daemon/graph/": ("proto/", "daemon/graph/"),
    "daemon/worker/": ("proto/", "backends/", "daemon/common/", "daemon/graph/", "daemon/worker/"),
    "daemon/health/": ("proto/", "backends/", "daemon/common/", "daemon/health/"),
    "daemon/broker/": (
        "proto/",
        "backends/host/layout.h",
        "backends/vendors.h",
        "daemon/broker/",
        "daemon/common/",
        "daemon/health/",
    ),
    "daemon/": ("proto/", "backends/vendors.h", "daemon/"),
    "tests/": LAYERS + PUBLIC_HEADERS,
}

# What libacceld may be built from.
THIN = ("proto/", "backends/", "clientlib/src/", "clientlib/include/")


def complaint(path: str, included: str) -> str | None:
    if path.startswith(THIN) and (included.startswith(HEAVY_LIBRARIES) or ".pb.h" in included):
        return "libacceld needs only the C and C++ runtimes"
    if included.startswith("../"):
        return "include by the path from the project's root"
    allowed = next(rule for prefix, rule in ALLOWED.items() if path.startswith(prefix))
    if included.startswith(LAYERS + PUBLIC_HEADERS) and not included.startswith(allowed):
        return f"this folder may include only {', '.join(allowed)}"
    return None


def main() -> int:
    listing = ["git", "ls-files", "-co", "--exclude-standard", "*.c", "*.cc", "*.h", "*.hpp"]
    faults = [
        f"{path}: includes {included}: {reason}"
        for path in subprocess.check_output(listing, text=True).splitlines()
        for included in re.findall(r'^#\s*include [<"](.+?)[>"]', Path(path).read_text(), re.M)
        if (reason := complaint(path, included))
    ]
    print("\n".join(faults) or "Includes point one way.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
