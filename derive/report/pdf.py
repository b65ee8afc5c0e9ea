"""A LaTeX document to a PDF, with the TeX on the machine."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from derive.model.errors import InputError

TIME_LIMIT = 300  # seconds
MISSING = (
    "pdflatex is not installed; on Debian or Ubuntu run "
    "`apt-get install texlive-latex-base texlive-latex-recommended`, and elsewhere install TeX Live or MiKTeX"
)


def typeset(source: str) -> tuple[bytes, str]:
    """The PDF and TeX's log. Raises InputError."""
    if (program := shutil.which("pdflatex")) is None:
        raise InputError(MISSING)
    # A fixed name in a folder of its own: TeX reads a file's name as TeX, and leaves other files beside it.
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "proof.tex").write_text(source, encoding="utf-8")
        command = [program, "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "proof.tex"]
        try:
            done = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIME_LIMIT
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"pdflatex did not finish in {TIME_LIMIT} s") from None
        written = folder / "proof.log"
        log = (written.read_bytes() if written.exists() else done.stderr).decode(errors="replace")
        if done.returncode:
            complaint = next((line[2:] for line in log.splitlines() if line.startswith("! ")), log[-300:])
            raise InputError(f"pdflatex stopped: {complaint}")
        return (folder / "proof.pdf").read_bytes(), log
