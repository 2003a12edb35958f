"""All that a folder holds, for comparing."""

import stat


def described(root):
    """For each name beneath `root`: its type and mode, and its bytes (a large file's size) or its link's target."""

    def held(path, found):
        if stat.S_ISREG(found.st_mode):
            return path.read_bytes() if found.st_size < 1 << 20 else found.st_size
        return path.readlink() if stat.S_ISLNK(found.st_mode) else None

    found = {path: path.lstat() for path in root.rglob("*") if ".git" not in path.relative_to(root).parts}
    return {str(path.relative_to(root)): (stat.filemode(was.st_mode), held(path, was)) for path, was in found.items()}
