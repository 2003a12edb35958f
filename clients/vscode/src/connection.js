// Keeps a connection to the daemon.
/** @import { Socket } from "node:net" */
/** @import { Initialized } from "./messages.js" */
/** @import { Notices } from "./notices.js" */
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { editdCommand, runEditd } from "./program.js";
import { Rpc } from "./rpc.js";
import { socketPath, socketProblem } from "./socket.js";
import { folderToWire } from "./wire.js";

const RETRY_MS = 250;
const PROBLEM = "connection";

export class Connection {
  /** @type {{rpc: Rpc, version: string} | undefined} */
  link;
  /** @type {string | undefined} */
  problem;
  /** @type {Socket | undefined} */
  #socket;
  #disposed = false;
  #notices;
  #stored;
  #onAttempt = () => {};
  /** @type {Promise<void>} Resolves once it is known whether a daemon was running. */
  firstAttempt = new Promise((resolve) => {
    this.#onAttempt = resolve;
  });

  /**
   * @param {Notices} notices
   * @param {vscode.Memento} stored Keeps the name that the daemon has given this window, so that its work stays one author's.
   */
  constructor(notices, stored) {
    this.#stored = stored;
    this.#notices = notices;
  }

  /**
   * Connects now, and again whenever the daemon is back. Only the first attempt starts it, so that `editd stop` holds.
   * @param {(rpc: Rpc) => vscode.Disposable} serve Is called for each link. Its result is disposed of when that ends.
   */
  async keep(serve) {
    for (let first = true; !this.#disposed; first = false) {
      const socket = await this.#open();
      if (socket) await this.#converse(socket, serve);
      else if (first && editdCommand() && !this.problem)
        this.startDaemon().catch(({ message }) => this.#report(message));
      this.#onAttempt();
      await delay(RETRY_MS);
    }
  }

  /** `editd lsp` starts the daemon, and leaves at the end of its input. */
  async startDaemon() {
    await runEditd(["lsp"], "/").catch((error) => {
      if (!this.link) throw new Error(`The daemon did not start. ${error.message}`);
    });
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  async request(method, params) {
    if (!this.link) throw new Error("The daemon is not running. Click editd in the status bar to start it.");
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
      this.link = { rpc, version: await initialize(rpc, this.#stored) };
      this.problem = undefined;
      this.#notices.set(PROBLEM, undefined);
      rpc.notify("initialized", {});
      served = serve(rpc);
      this.#onAttempt();
    } catch (error) {
      this.problem = String(error);
      socket.destroy();
    }
    await closed;
    this.link = undefined;
    served?.dispose();
  }

  /** @param {string} problem */
  #report(problem) {
    this.problem = problem;
    this.#notices.set(PROBLEM, { message: `editd: ${problem}`, button: "Try Again", act: () => this.startDaemon() });
  }
}

/**
 * Returns the daemon's version.
 * @param {Rpc} rpc
 * @param {vscode.Memento} stored
 */
async function initialize(rpc, stored) {
  /** @type {Initialized} */
  const { serverInfo, capabilities } = await rpc.request("initialize", {
    processId: process.pid,
    clientInfo: { name: "vscode", version: vscode.version },
    rootUri: null,
    workspaceFolders: (vscode.workspace.workspaceFolders ?? []).map(folderToWire),
    capabilities: { experimental: { editd: { followsDisk: false, answersPing: true, resume: stored.get("name") } } },
  });
  rpc.maxMessageBytes = capabilities.experimental.editd.maxMessageBytes;
  void stored.update("name", capabilities.experimental.editd.name);
  return serverInfo.version;
}
