"""Installs the VS Code extension."""

import io
import json
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.sax.saxutils import quoteattr

from editd_client.cli.grammar import Values
from editd_client.cli.streams import out, say
from editd_client.plugins.places import data_home, packaged

_COMMANDS = ("code", "code-insiders", "codium", "code-server")
_EXTENSION = "editd.editd"
_PATIENCE_S = 120


def set_up(values: Values, program: str) -> bool:
    """VS Code keeps its own list of extensions, so its command has to do the installing."""
    commands = [found for name in _COMMANDS if (found := shutil.which(name))]
    package, is_removal = data_home() / "editd/editd.vsix", bool(values.get("remove"))
    if values.get("dry_run"):
        out(f"vscode: would {'remove' if is_removal else 'write'} {package}\n")
        out("".join(f"vscode: would {'un' * is_removal}install the extension with {each}\n" for each in commands))
        return True
    if is_removal:
        package.unlink(missing_ok=True)
    else:
        package.parent.mkdir(parents=True, exist_ok=True)
        package.write_bytes(_vsix(program))
    if not commands:
        step = "uninstall editd" if is_removal else f'run "Extensions: Install from VSIX", and choose {package}'
        say(f"vscode: none of {', '.join(_COMMANDS)} is on PATH. In VS Code, {step}")
        return is_removal
    succeeded = [_uninstall(command) if is_removal else _install(command, package) for command in commands]
    return all(succeeded)


def _install(command: str, package: Path) -> bool:
    if _run(command, "--install-extension", str(package), "--force") is None:
        return False
    out(f"vscode: installed the extension with {command}. Reload its windows for this to take effect.\n")
    return True


def _uninstall(command: str) -> bool:
    if (listed := _run(command, "--list-extensions")) is None:
        return False
    if _EXTENSION not in listed.split():
        out(f"vscode: {command} does not have the extension\n")
    elif _run(command, "--uninstall-extension", _EXTENSION) is None:
        return False
    else:
        out(f"vscode: removed the extension with {command}\n")
    return True


def _run(*command: str) -> str | None:
    """The command's output, or None after telling the person that it failed."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_PATIENCE_S)
    if done.returncode != 0:
        say(f"vscode: `{' '.join(command)}` failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout if done.returncode == 0 else None


def _vsix(program: str) -> bytes:
    """A VSIX is a zip file with the extension in `extension/`, and a manifest beside it."""
    files = packaged("vscode", "src", "media", "package.json", "README.md")
    about = json.loads(files["package.json"])
    # A VS Code that was started from the desktop often has a shorter PATH than a shell.
    about["contributes"]["configuration"]["properties"]["editd.command"]["default"] = program
    files["package.json"] = json.dumps(about, indent=2).encode()
    name, version, publisher = (quoteattr(about[key]) for key in ("name", "version", "publisher"))
    manifest = f"""<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata><Identity Language="en-US" Id={name} Version={version} Publisher={publisher}/></Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Assets><Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json"/></Assets>
</PackageManifest>
"""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("extension.vsixmanifest", manifest)
        for path, data in files.items():
            archive.writestr(f"extension/{path}", data)
    return packed.getvalue()
