"""editd as a user has it: installed from a wheel, far from the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

TOP = Path(__file__).parents[2]


def install_wheel(folder, env):
    """Returns the virtual environment."""

    def run(*words):
        done = subprocess.run([sys.executable, "-m", *words], cwd=folder, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    venv = folder / "venv"
    run("build", "--wheel", "--outdir", folder, TOP)
    run("venv", "--without-pip", venv)
    run("pip", "--python", venv / "bin/python", "install", "--no-deps", *folder.glob("*.whl"))
    # The dependencies are borrowed. Python reads no .pth file in a folder added this way, so the checkout stays out.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return venv
