// Keeps a connection to the daemon.
/** @import { Socket } from "node:net" */
/** @import { Initialized } from "./messages.js" */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { Rpc } from "./rpc.js";
import { socketPath, socketProblem } from "./socket.js";
import { folderToWire } from "./wire.js";

const RETRY_MS = 250;

export class Connection {
  /** @type {{rpc: Rpc, version: string} | undefined} */
  link;
  /** @type {string | undefined} */
  problem;
  /** @type {Socket | undefined} */
  #socket;
  #disposed = false;

  /**
   * Connects now, and again whenever the daemon is back. Only the first attempt starts it, so that `editd stop` holds.
   * @param {(rpc: Rpc) => vscode.Disposable} serve Is called for each link. Its result is disposed of when that ends.
   */
  async keep(serve) {
    for (let first = true; !this.#disposed; first = false) {
      const socket = await this.#open();
      if (socket) await this.#converse(socket, serve);
      else if (first) this.#startDaemon();
      await delay(RETRY_MS);
    }
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  async request(method, params) {
    if (!this.link) throw new Error("Not connected. Run `editd doctor` in a terminal.");
    return this.link.rpc.request(method, params);
  }

  dispose() {
    this.#disposed = true;
    this.#socket?.destroy();
  }

  async #open() {
    const path = socketPath();
    const socket = connect(path).on("error", () => socket.destroy());
    const connected = await once(socket, "connect").then(
      () => true,
      () => false,
    );
    const problem = socketProblem(path);
    if (connected && !problem) return socket;
    if (problem) this.#report(problem);
    socket.destroy();
    return undefined;
  }

  /**
   * @param {Socket} socket
   * @param {(rpc: Rpc) => vscode.Disposable} serve
   */
  async #converse(socket, serve) {
    this.#socket = socket;
    const rpc = new Rpc(socket);
    const closed = new Promise((resolve) => socket.once("close", resolve));
    let served;
    try {
      this.link = { rpc, version: await initialize(rpc) };
      this.problem = undefined;
      rpc.notify("initialized", {});
      served = serve(rpc);
    } catch (error) {
      this.problem = String(error);
      socket.destroy();
    }
    await closed;
    this.link = undefined;
    served?.dispose();
  }

  /** `editd lsp` starts the daemon, and leaves at the end of its input. */
  #startDaemon() {
    const command = vscode.workspace.getConfiguration("editd").get("command", "");
    if (!command || this.problem) return;
    execFile(command, ["lsp"], { cwd: "/" }, (error, _stdout, stderr) => {
      if (!error || this.link) return;
      const missing = `${command} was not found. Install it, or give its path in the setting editd.command.`;
      this.#report(error.code === "ENOENT" ? missing : `The daemon did not start. ${stderr.trim()}`);
    }).stdin?.end();
  }

  /** @param {string} problem */
  #report(problem) {
    if (problem !== this.problem) void vscode.window.showWarningMessage(`editd: ${problem}`);
    this.problem = problem;
  }
}

/**
 * Returns the daemon's version.
 * @param {Rpc} rpc
 */
async function initialize(rpc) {
  /** @type {Initialized} */
  const { serverInfo, capabilities } = await rpc.request("initialize", {
    processId: process.pid,
    clientInfo: { name: "vscode", version: vscode.version },
    rootUri: null,
    workspaceFolders: (vscode.workspace.workspaceFolders ?? []).map(folderToWire),
    capabilities: { experimental: { editd: { followsDisk: false, answersPing: true } } },
  });
  rpc.maxMessageBytes = capabilities.experimental.editd.maxMessageBytes;
  return serverInfo.version;
}
