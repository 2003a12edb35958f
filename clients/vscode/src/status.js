// The status bar item, which opens the review.
/** @import { Connection } from "./connection.js" */
/** @import { Notices } from "./notices.js" */
import * as vscode from "vscode";
import { tell } from "./notices.js";

const MAX_NAMES = 2;
const OFF = "off";

export class Status {
  #connection;
  #notices;
  #item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  /** @type {string[]} */
  #agents = [];

  /**
   * @param {Connection} connection
   * @param {Notices} notices
   */
  constructor(connection, notices) {
    this.#connection = connection;
    this.#notices = notices;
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
    this.#item.tooltip = this.#connection.link && this.#describe(); // It would cover the button of the notice.
    if (this.#connection.link) this.#notices.set(OFF, undefined);
    void vscode.commands.executeCommand("setContext", "editd.isOff", !this.#connection.link);
  }

  show() {
    const message = this.#describe();
    this.#notices.set(OFF, undefined); // One that was dismissed would not be shown again.
    if (this.#connection.link) tell({ message });
    else this.#notices.set(OFF, { message, button: "Start the Daemon", act: () => this.#connection.startDaemon() });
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
