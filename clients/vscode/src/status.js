// The status bar item, which opens the review.
/** @import { Connection } from "./connection.js" */
import * as vscode from "vscode";
import { socketPath } from "./socket.js";

const MAX_NAMES = 2;

export class Status {
  #connection;
  #item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  /** @type {string[]} */
  #agents = [];

  /** @param {Connection} connection */
  constructor(connection) {
    this.#connection = connection;
    this.#item.name = "editd";
    this.update([]);
    this.#item.show();
  }

  /** @param {string[]} agents */
  update(agents) {
    this.#agents = agents;
    const who = agents.length > MAX_NAMES ? `${agents.length} agents` : agents.join(", ") || "no agents";
    this.#item.text = this.#connection.link ? `$(hubot) editd: ${who}` : "$(debug-disconnect) editd: off";
    this.#item.command = this.#connection.link ? "editd.review" : "editd.showStatus";
    this.#item.tooltip = this.describe();
  }

  describe() {
    const { link, problem } = this.#connection;
    if (link) return `editd ${link.version}: connected. Agents: ${this.#agents.join(", ") || "none"}.`;
    return `editd: not connected to ${socketPath()}. ${problem ?? "Run `editd doctor` in a terminal."}`;
  }

  dispose() {
    this.#item.dispose();
  }
}
