// Acts on what a row of the Agents view stands for: an owner's work, one file of it, or one hunk.
/** @import { Connection } from "./connection.js" */
/** @import { Diffs } from "./diffs.js" */
/** @import { History } from "./history.js" */
/** @import { Listing } from "./listing.js" */
/** @import { Row } from "./rows.js" */
import * as vscode from "vscode";
import { plain, tell } from "./notices.js";
import { runEditd } from "./program.js";
import { counted } from "./rows.js";

export class Review {
  #connection;
  #view;
  #diffs;
  #history;

  /**
   * @param {Connection} connection
   * @param {Listing<Row>} view
   * @param {Diffs} diffs
   * @param {History} history
   */
  constructor(connection, view, diffs, history) {
    this.#connection = connection;
    this.#view = view;
    this.#diffs = diffs;
    this.#history = history;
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
    const what = `${counted(hunks.length, "change")} by ${agent.title} in ${counted(files.length, "file")}`;
    const question = { modal: true, detail: "Everyone else's work stays." };
    if (!file && !(await vscode.window.showWarningMessage(`Undo ${what}?`, question, "Undo"))) return;
    const outcome = await this.#connection.request("editd/undoHunks", { ...workOf(row), hunks });
    const rest = !hunk && files.some((each) => each.entangled.length > 0) ? " Its entangled work stays." : "";
    this.#history.tell(agent.root, { ...outcome, message: outcome.message + rest });
  }

  /**
   * @param {"stage" | "unstage"} action
   * @param {Row} row
   */
  async changeIndex(action, row) {
    const { message, files, skipped, maybe } = await this.#connection.request(`editd/${action}`, workOf(row));
    // The row shows a plain success by itself.
    if (files.length === 0 || skipped.length > 0 || maybe) tell({ message });
  }

  /** @param {Row} row */
  async commit(row) {
    const { name, title, label, root } = row.agent;
    const plan = await this.#connection.request("editd/planCommit", workOf(row));
    const message = await vscode.window.showInputBox({
      title: `Commit the Work of ${title}`,
      prompt: plain(plan.message),
      placeHolder: "Message",
      value: label ?? "",
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? undefined : "A commit needs a message."),
    });
    if (!message) return;
    const words = ["commit", "--json", `--client=${name}`, `--message=${message}`];
    const running = { location: { viewId: "editd.agents" } };
    const output = await vscode.window.withProgress(running, () => runEditd(words, vscode.Uri.parse(root).fsPath));
    const { commit, branch, warning } = JSON.parse(output);
    const where = `${commit.slice(0, 8)} on ${branch ?? "a detached HEAD"}`;
    tell({ message: `Committed the work of ${title} as ${where}. ${warning ?? ""}`.trim() });
  }

  /** @param {Row} row */
  async assign(row) {
    const { agent, file } = row;
    const files = file ? [file] : agent.files;
    const others = this.#view.rows.filter((each) => each.folder === row.folder && !each.agent.maybe);
    const names = new Set([...(agent.maybe ?? []), ...others.map((each) => each.agent.name)]);
    const choices = [...names].map((name) => {
      const known = others.find((each) => each.agent.name === name)?.agent;
      return { name, label: known?.title ?? name, description: known?.label ?? "" };
    });
    if (!choices.some(({ label }) => label === "you")) choices.push({ name: "you", label: "you", description: "" });
    const placeHolder = `Whose are the changes to ${file?.path ?? counted(files.length, "file")}?`;
    const chosen = await vscode.window.showQuickPick(choices, { placeHolder });
    if (!chosen) return;
    const changes = { paths: files.map(({ path }) => path), changeIds: files.flatMap((each) => each.changeIds ?? []) };
    tell(await this.#connection.request("editd/assign", { uri: agent.root, agent: chosen.name, ...changes }));
  }

  /** For the command palette, which has no row. */
  async chooseAgent() {
    await this.#view.refresh();
    const rows = this.#view.rows.filter(({ agent }) => !agent.maybe && agent.files.length > 0);
    if (rows.length === 0) throw new Error("No agent has uncommitted work here.");
    const choices = rows.map((row) => ({ row, label: row.agent.title, description: row.agent.summary }));
    return (await vscode.window.showQuickPick(choices, { placeHolder: "Whose work?" }))?.row;
  }

  /** The file of the active diff editor, as it is now. */
  async fileInDiff() {
    const shown = this.#diffs.active;
    if (!shown) throw new Error("Open a file from the Agents view first.");
    await this.#view.refresh();
    const row = this.#view.rows.find(({ agent }) => agent.name === shown.agent && agent.root === shown.uri);
    if (row?.agent.maybe) throw new Error("These changes are no agent's. Assign them first, or use the history.");
    const file = row?.agent.files.find(({ path }) => path === shown.paths[0]);
    if (!row || !file) throw new Error(`${shown.agent} has no change left in this file.`);
    return { ...row, file };
  }

  async hunkAtCursor() {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") throw new Error("Put the cursor on a change on the right side.");
    const line = editor.selection.active.line + 1;
    const row = await this.fileInDiff();
    if (row.file.status === "moved") throw new Error("This file was moved. Undo that as a whole, from its row.");
    const hunk = row.file.hunks.find((each) => each.line <= line && line < each.line + Math.max(each.added, 1));
    if (!hunk) throw new Error(`Put the cursor on a change by ${row.agent.title}.`);
    return { ...row, hunk };
  }
}

/** @param {Row} row */
function workOf({ agent, file }) {
  return { uri: agent.root, agent: agent.name, paths: file && [file.path] };
}
