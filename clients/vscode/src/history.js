// The commands "Show History" and "Undo This Change".
/** @import { Connection } from "./connection.js" */
/** @import { Entry } from "./messages.js" */
import * as vscode from "vscode";

export const DIFF_SCHEME = "editd-change";
const UNDO = "Undo This Change";

export class History {
  #connection;
  #shownDiff = "";

  /** @param {Connection} connection */
  constructor(connection) {
    this.#connection = connection;
  }

  provideTextDocumentContent() {
    return this.#shownDiff;
  }

  /** @param {vscode.Uri} file */
  async show(file) {
    const entry = await this.#choose(file, "Choose a change to see it");
    if (!entry) return;
    this.#shownDiff = entry.files.map(({ diff, status, path }) => diff ?? `${status} ${path}\n`).join("");
    const uri = vscode.Uri.from({ scheme: DIFF_SCHEME, path: `/change ${entry.change_id}.diff` });
    await vscode.window.showTextDocument(uri, { preview: true, viewColumn: vscode.ViewColumn.Beside });
    if (entry.undone) return;
    const choice = await vscode.window.showInformationMessage(`Change ${entry.change_id}, by ${entry.by}.`, UNDO);
    if (choice === UNDO) await this.undo(file, entry.change_id);
  }

  /**
   * @param {vscode.Uri} file
   * @param {string | undefined} marked The change to undo. Without one, the person chooses.
   */
  async undo(file, marked) {
    const changeId = marked ?? (await this.#choose(file, "Choose the change to undo"))?.change_id;
    if (!changeId) return;
    await this.#connection.request("editd/undo", { uri: file.toString(), changeId });
    vscode.window.setStatusBarMessage(`editd: undid change ${changeId}`, 5000);
  }

  /**
   * @param {vscode.Uri} file
   * @param {string} placeHolder
   */
  async #choose(file, placeHolder) {
    /** @type {{entries: Entry[]}} */
    const { entries } = await this.#connection.request("editd/history", { uri: file.toString() });
    if (entries.length > 0) return (await vscode.window.showQuickPick(entries.map(listed), { placeHolder }))?.entry;
    void vscode.window.showInformationMessage("editd: no change to this file is recorded.");
    return undefined;
  }
}

/** @param {Entry} entry */
function listed(entry) {
  const lines = entry.files.flatMap(({ diff }) => diff?.split("\n").slice(2) ?? []);
  const sample = lines.find((line) => line.startsWith("+")) ?? lines.find((line) => line.startsWith("-"));
  return {
    entry,
    label: `${entry.method} by ${entry.by}`,
    description: `${new Date(entry.time).toLocaleString()}${entry.undone ? " (undone)" : ""}`,
    detail: sample?.slice(0, 200) ?? entry.files.map(({ status }) => status).join(", "),
  };
}
