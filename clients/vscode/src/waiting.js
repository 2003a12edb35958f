// Tells the person when agents' changes wait in a document that is not saved.
/** @import { Marks } from "./messages.js" */
import { basename } from "node:path";
import * as vscode from "vscode";

export class Waiting {
  /** @type {Set<string>} The documents that the person has been told of since they were last saved. */
  #told = new Set();
  #listening = vscode.workspace.onDidCloseTextDocument(({ uri }) => this.#told.delete(uri.toString()));

  /** @param {Marks} marks */
  async update({ uri, waiting }) {
    if (!waiting) this.#told.delete(uri);
    if (!waiting || this.#told.has(uri)) return;
    this.#told.add(uri);
    const file = vscode.Uri.parse(uri);
    const message = `Changes by ${waiting.join(", ")} wait in ${basename(file.path)}. Builds and tests see them once you save.`;
    if (await vscode.window.showWarningMessage(message, "Save")) await vscode.workspace.save(file);
  }

  dispose() {
    this.#listening.dispose();
  }
}
