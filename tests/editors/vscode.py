"""VS Code with the packaged extension: code-server, in a headless Chromium."""

import contextlib
import json
import os
import re
import signal
import subprocess
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from editors.programs import PATH, TOP, environment, program
from support.waiting import until

PATIENCE_MS = 60_000
_KEY_MS = 80  # A very quick typist.
_DOUBLE_CLICK_MS = 500
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_SETTINGS = {
    "files.autoSave": "off",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.quickSuggestions": {"other": "off"},
    "editor.minimap.enabled": False,
    "extensions.autoUpdate": False,
    "extensions.autoCheckUpdates": False,
    "git.enabled": False,
}


def offline_environment(daemon):
    return {**environment(daemon), "EXTENSIONS_GALLERY": "{}"}


def run_setup(daemon, editd, *options):
    env = {**offline_environment(daemon), "PATH": _only_code_server(daemon)}
    subprocess.run([editd, "setup", "vscode", *options], env=env, check=True)


@contextlib.contextmanager
def code_server(daemon, editd):
    """Has the command `editd` install the extension, and yields the server's address."""
    env, log = offline_environment(daemon), daemon.home / "code.log"
    data = daemon.home / ".local/share/code-server"
    (data / "User").mkdir(parents=True)
    (data / "User/settings.json").write_text(json.dumps(_SETTINGS))
    run_setup(daemon, editd)
    command = [program("code-server")]
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    with open(log, "wb") as output:
        server = subprocess.Popen(
            [*command, "--disable-workspace-trust"], env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield until(lambda: re.search(r"listening on (http://127\.0\.0\.1:\d+)", log.read_text()), 90)[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _only_code_server(daemon):
    """A PATH with no Node.js, and no other VS Code."""
    folder = daemon.home / "bin"
    folder.mkdir(exist_ok=True)
    (folder / "code-server").write_text(f'#!/bin/sh\nPATH="{PATH}" exec "{program("code-server")}" "$@"\n')
    (folder / "code-server").chmod(0o755)
    return str(folder)


def npm(script, env):
    env = {**env, "npm_config_update_notifier": "false"}
    done = subprocess.run([program("npm"), "run", script], cwd=TOP / "clients/vscode", env=env, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)
        yield browser.new_context(viewport={"width": 1100, "height": 560}, color_scheme="dark")
        browser.close()


class Window:
    def __init__(self, page, address, file):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        payload = json.dumps([["openFile", f"vscode-remote://{address.removeprefix('http://')}{file}"]])
        page.goto(f"{address}/?{urlencode({'folder': file.parent, 'payload': payload})}")
        self.text = page.locator(".editor-instance .view-lines").first
        self.status = page.locator(".statusbar-item", has_text="editd:").last
        self.dirty = page.locator(".tab.dirty")
        expect(page.locator(".statusbar-item .codicon-hubot")).to_be_visible()
        self.text.click()
        self.press("Control+Home", "End")

    def wait_until_watching(self, folder):
        """VS Code misses what changes before its watcher has started."""
        for probe in range(100):
            (folder / f"probe-{probe}").touch()
            with contextlib.suppress(AssertionError):
                expect(self.page.locator(".explorer-item", has_text=f"probe-{probe}")).to_be_visible(timeout=1500)
                if probe:  # The first may have been found by the first listing.
                    return
        raise AssertionError("VS Code does not watch the folder")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text, delay=_KEY_MS)

    def run(self, command):
        self.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{command}")
        self.choose(command)

    def choose(self, text):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first.click()

    def listed(self, text, view="Agents"):
        """The rows of a view that have that text."""
        pane = self.page.locator(".pane", has=self.page.locator(".pane-header", has_text=view))
        return pane.locator(".monaco-list-row", has_text=text)

    def row(self, text, view="Agents"):
        return self.listed(text, view).first

    def act(self, text, action, view="Agents"):
        self.button(text, action, view).click()

    def button(self, text, action, view="Agents"):
        self.page.wait_for_timeout(_DOUBLE_CLICK_MS)  # Any sooner, the click would count as the last one's second half.
        self.row(text, view).hover()
        return self.row(text, view).get_by_role("button", name=action, exact=True)

    def confirm(self, button):
        self.page.locator(".monaco-dialog-box").get_by_role("button", name=button).click()

    def notice(self, text):
        return self.page.locator(".notification-list-item", has_text=text)

    def reload(self):
        self.page.reload()
        expect(self.page.locator(".statusbar-item .codicon-hubot")).to_be_visible()

    def answer(self, button):
        """Clicks a notification's button in the list of them, since a toast goes away by itself."""
        self.page.locator(".statusbar-item .codicon-bell-dot").click()
        self.page.locator(".notifications-center").get_by_role("button", name=button, exact=True).click()

    def save(self):
        self.press("Control+s")
        expect(self.dirty).to_have_count(0)

    def authors(self):
        return self.text.evaluate("""lines => [...lines.querySelectorAll('span')]
            .map(span => getComputedStyle(span, '::after').content).filter(label => label.startsWith('"'))
            .map(label => JSON.parse(label))""")

    @contextlib.contextmanager
    def frozen(self):
        """Stops the window, and not the process in which extensions run."""
        debugger, stops = self.page.context.new_cdp_session(self.page), []
        debugger.on("Debugger.paused", lambda event: stops.append(event))
        debugger.send("Debugger.enable")
        self.page.evaluate("setTimeout(() => { debugger; }, 100)")
        until(lambda: debugger.send("Runtime.getIsolateId") and stops)
        try:
            yield
        finally:
            debugger.send("Debugger.disable")
