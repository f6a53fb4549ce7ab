"""Stands in for ensurepip's __main__, which takes the emulator minutes to fill a new virtual environment.

The environment borrows a pip and a setuptools that are unpacked and compiled already. What is installed in it
comes earlier on the path, so either can be upgraded as usual.
"""
import ensurepip
import os
import sys
import sysconfig

SEED = "/usr/lib/sandpiper/venv-seed"
VENV_ARGUMENTS = ["--upgrade", "--default-pip"]

# The second line is both a shell command and a Python string. Unlike a #! line, it can hold any path.
SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from pip._internal.cli.main import main
sys.exit(main())
"""


def seed(packages):
    import shlex

    with open(os.path.join(packages, "venv-seed.pth"), "w") as file:
        file.write(f"{SEED}\n")
    for name in ("pip", "pip3", f"pip{sysconfig.get_python_version()}"):
        script = os.path.join(sys.prefix, "bin", name)
        with open(script, "w") as file:
            file.write(SCRIPT.format(python=shlex.quote(sys.executable)))
        os.chmod(script, 0o755)


if __name__ == "__main__":
    if sys.prefix != sys.base_prefix and sys.argv[1:] == VENV_ARGUMENTS:
        seed(sysconfig.get_path("purelib"))
    else:
        sys.exit(ensurepip._main())
