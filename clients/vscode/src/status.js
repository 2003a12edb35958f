// The status bar item, which opens the review.
/** @import { Connection } from "./connection.js" */
import * as vscode from "vscode";
import { plain } from "./notices.js";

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
    this.#item.tooltip = this.#describe();
    void vscode.commands.executeCommand("setContext", "editd.isOff", !this.#connection.link);
  }

  async show() {
    const buttons = this.#connection.link ? [] : ["Start the Daemon"];
    if (await vscode.window.showInformationMessage(plain(this.#describe()), ...buttons)) {
      await this.#connection.startDaemon();
    }
  }

  #describe() {
    const { link, problem } = this.#connection;
    if (link) return `editd ${link.version}: connected. Agents: ${this.#agents.join(", ") || "none"}.`;
    return `editd is off, so agents do not see your unsaved text. ${problem ?? "Its daemon is not running."}`;
  }

  dispose() {
    this.#item.dispose();
  }
}
