"""A headless Neovim with the plugin."""

import contextlib
import signal
import socket
import subprocess
import tempfile

import pynvim

from editors.programs import TOP, environment, program
from support.waiting import until

SETUP = ("--clean", "-n", "--cmd", f"set runtimepath+={TOP / 'clients/nvim'}", "--cmd", "lua require('editd').setup()")
_KEEP_NOTES = "_G.notes = {}; vim.notify = function(message) table.insert(notes, message) end"


class Neovim:
    def __init__(self, daemon, folder, setup=SETUP):
        address = tempfile.mkdtemp(dir=daemon.home) + "/nvim"
        command = [program("nvim"), "--headless", "--listen", address, "--cmd", f"lua {_KEEP_NOTES}", *setup]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.process = subprocess.Popen(command, cwd=folder, env=environment(daemon), **quiet)
        until(lambda: _listens(address))
        self.api = pynvim.attach("socket", path=address)
        self.command, self.lua = self.api.command, self.api.exec_lua

    def close(self):
        self.api.close()
        self.process.kill()
        self.process.wait()

    def open(self, file):
        self.command(f"edit {self.api.funcs.fnameescape(str(file))}")
        until(lambda: self.lua("return vim.list_contains(require('editd.mirror').buffers(), vim.fn.bufnr())"))
        self.settle()

    def keys(self, keys):
        """Types, and returns once the daemon knows the outcome."""
        self.api.input(keys)
        self.settle()

    def settle(self):
        self.lua("""
            _G.settled = false
            vim.schedule(function()
              require("editd.connection").rpc:request("test/settle", nil, function() _G.settled = true end)
            end)""")
        until(lambda: self.lua("return settled"))

    def press_on(self, text, keys):
        """On the first line of a list that has that text, once there is one."""
        row = until(lambda: [row for row, line in enumerate(self.lines, 1) if text in line])[0]
        self.api.input(f"{row}G{keys}")

    def answer(self, choice):
        """Without a screen, Neovim would answer each question by itself."""
        self.lua("local choice = ...; vim.fn.confirm = function(asked) _G.asked = asked; return choice end", choice)

    def told(self, words):
        return until(lambda: [note for note in self.notes if words in note])[-1]

    @property
    def status(self):
        return self.lua("return require('editd').status()")

    def type(self, text):
        self.api.input(text)

    def save(self):
        self.api.input("<Esc>:write<CR>")
        assert not self.api.api.get_mode()["blocking"], "Neovim asked a question"
        until(lambda: not self.modified)
        self.settle()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @property
    def lines(self):
        return self.api.current.buffer[:]

    @property
    def modified(self):
        return self.api.current.buffer.options["modified"]

    @property
    def notes(self):
        return self.lua("return notes")

    @property
    def warnings(self):
        return [warning["message"] for warning in self.lua("return vim.diagnostic.get(0)")]

    @property
    def marks(self):
        """The first line, last line and author of each."""
        space = self.api.api.create_namespace("editd.authors")
        found = self.api.api.buf_get_extmarks(0, space, 0, -1, {"details": True})
        return [(row + 1, more["end_row"] + 1, more["virt_text"][0][0].strip()) for _, row, _, more in found]


def _listens(address):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(address) == 0
