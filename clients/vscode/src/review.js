// Undoes or stages what a row of the review stands for: an agent's work, one file of it, or one hunk.
/** @import { AgentsView } from "./agents-view.js" */
/** @import { Connection } from "./connection.js" */
/** @import { Diffs } from "./diffs.js" */
/** @import { Staged } from "./messages.js" */
/** @import { Row } from "./rows.js" */
import * as vscode from "vscode";
import { counted } from "./rows.js";

export class Review {
  #connection;
  #view;
  #diffs;

  /**
   * @param {Connection} connection
   * @param {AgentsView} view
   * @param {Diffs} diffs
   */
  constructor(connection, view, diffs) {
    this.#connection = connection;
    this.#view = view;
    this.#diffs = diffs;
  }

  /**
   * It names the hunks that were listed, so work that the person has not seen is never undone.
   * @param {Row} row
   */
  async undo(row) {
    const { agent, file, hunk } = row;
    const files = file ? [file] : agent.files;
    const hunks = (hunk ? [hunk] : files.flatMap((each) => each.hunks)).map(({ id }) => id);
    if (hunks.length === 0) throw new Error("This work is entangled with another's, so it cannot be undone alone.");
    const what = `${counted(hunks.length, "change")} by ${agent.name} in ${file?.path ?? counted(files.length, "file")}`;
    const question = { modal: true, detail: "Everyone else's work stays." };
    if (!file && !(await vscode.window.showWarningMessage(`Undo ${what}?`, question, "Undo"))) return;
    const work = workOf(row);
    const undone = this.#connection.request("editd/undoHunks", { ...work, hunks });
    const { change_id: changeId } = await undone.finally(() => this.#view.refresh());
    const rest = !hunk && files.some((each) => each.entangled.length > 0) ? " Its entangled work stays." : "";
    if (await vscode.window.showInformationMessage(`Undid ${what}.${rest}`, "Restore")) {
      await this.#connection.request("editd/undo", { uri: work.uri, changeId });
      await this.#view.refresh();
    }
  }

  /** @param {Row} row */
  async stage(row) {
    /** @type {Staged} */
    const { files, skipped } = await this.#connection.request("editd/stage", workOf(row));
    const name = row.agent.name;
    const done = files.length ? `Staged ${name}'s work in ${counted(files.length, "file")}.` : "Nothing new to stage.";
    const left = skipped.map(({ path, reason }) => ` Left out ${path}: ${reason}.`).join("");
    void vscode.window.showInformationMessage(done + left);
  }

  /** The file of the active diff editor, as it is now. */
  async fileInDiff() {
    const shown = this.#diffs.active;
    if (!shown) throw new Error("Open a file from the Agents view first.");
    await this.#view.refresh();
    const row = this.#view.agents.find((each) => each.agent.name === shown.agent && workOf(each).uri === shown.uri);
    const file = row?.agent.files.find(({ path }) => path === shown.paths[0]);
    if (!row || !file) throw new Error(`${shown.agent} has no change left in this file.`);
    return { ...row, file };
  }

  async hunkAtCursor() {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") throw new Error("Put the cursor on a change on the right side.");
    const line = editor.selection.active.line + 1;
    const row = await this.fileInDiff();
    const hunk = row.file.hunks.find((each) => each.line <= line && line < each.line + Math.max(each.added, 1));
    if (!hunk) throw new Error(`Put the cursor on a change by ${row.agent.name}.`);
    return { ...row, hunk };
  }
}

/** @param {Row} row */
function workOf({ folder, agent, file }) {
  return { uri: folder.uri.toString(), agent: agent.name, paths: file && [file.path] };
}
