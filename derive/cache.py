"""Where compiled kernels and the receipts of builds are kept. All of it can be deleted at any time."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "derive"
