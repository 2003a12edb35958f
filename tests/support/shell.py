"""Whole trees, and what a shell does to them."""

import os
import subprocess


def tree(work, besides=None):
    """Each file and symlink, with its mode and its bytes or target."""
    found = {}
    for folder, subfolders, names in os.walk(work.root):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for path in (os.path.join(folder, name) for name in (*subfolders, *names) if name != besides):
            if os.path.islink(path):
                found[os.path.relpath(path, work.root)] = ("link", os.readlink(path))
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, work.root)] = (oct(os.stat(path).st_mode), file.read())
    return found


def shell(work, command):
    subprocess.run(command, shell=True, cwd=work.root, check=True, capture_output=True)


def repository(work, files):
    """Makes the folder a repository with those files committed."""
    work.git("init", "-q", "-b", "main")
    for name, data in files.items():
        work.put(name, data)
    work.git("add", "-A")
    work.git("commit", "-qm", "start", "--allow-empty")


def backup_of(client, work):
    return next(space["backup"] for space in client.status()["workspaces"] if space["root"] == str(work.root))


def changed(entry):
    return {file["path"]: file["status"] for file in entry["files"]}
