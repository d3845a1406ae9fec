"""Set up .venv with the locked dependencies, then run the audit or the tests.

    python bootstrap.py run [options of handover-audit run]
    python bootstrap.py test [options of pytest]

It needs nothing but Python 3.11 or later, and installs again only when the dependencies change.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"run": "all", "test": "dev"}


def install(extra: str) -> None:
    inputs = [ROOT / "pyproject.toml", ROOT / "constraints.txt", *sorted(ROOT.glob("startup/*.*"))]
    wanted = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    marker = ENVIRONMENT / f"installed-{extra}"
    if marker.exists() and marker.read_text() == wanted:
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    if subprocess.call([*pip, "--editable", f".[{extra}]"], cwd=ROOT):
        sys.exit("The installation failed. pip's message is above.")
    marker.write_text(wanted)


def main(command: str = "", *arguments: str) -> int:
    if command not in EXTRAS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    install(EXTRAS[command])
    if command == "test":
        child = subprocess.Popen([PYTHON, "-m", "pytest", *arguments], cwd=ROOT)
    else:
        child = subprocess.Popen([PYTHON, "-m", "handover_audit", "run", *arguments])
    while True:
        try:
            return child.wait()
        except KeyboardInterrupt:
            continue  # The child got it too, and is saving its results.


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
