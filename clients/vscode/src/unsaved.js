// Tells the person when a modified document holds changes that the disk lacks, or lacks changes that the disk has.
/** @import { Marks } from "./messages.js" */
/** @import { Notices } from "./notices.js" */
import { basename } from "node:path";
import * as vscode from "vscode";

const MERGE_MS = 1000; // A document is also behind while a change is on its way into it.

export class Unsaved {
  #notices;
  /** @type {Map<string, NodeJS.Timeout>} */
  #behind = new Map();
  #listening = vscode.workspace.onDidCloseTextDocument(({ uri }) => this.update({ uri: uri.toString() }));

  /** @param {Notices} notices */
  constructor(notices) {
    this.#notices = notices;
  }

  /** @param {Pick<Marks, "uri" | "waiting" | "behind">} marks */
  update({ uri, waiting, behind }) {
    const file = vscode.Uri.parse(uri);
    const name = basename(file.path);
    this.#notices.set(
      `document waiting ${uri}`,
      waiting && {
        message: `Changes by ${waiting.join(", ")} wait in ${name}. Builds and tests see them once you save.`,
        button: "Save",
        act: () => vscode.workspace.save(file),
      },
    );
    const key = `document behind ${uri}`;
    if (!behind) {
      clearTimeout(this.#behind.get(uri));
      this.#behind.delete(uri);
      this.#notices.set(key, undefined);
    } else if (!this.#behind.has(uri)) {
      const message = `${name} is behind the disk: the file has a change that clashes with your unsaved text. Overwriting it would drop that change.`;
      const act = () => vscode.commands.executeCommand("workbench.files.action.compareWithSaved", file);
      const timer = setTimeout(() => this.#notices.set(key, { message, button: "Compare", act }), MERGE_MS);
      this.#behind.set(uri, timer);
    }
  }

  clear() {
    for (const uri of [...this.#behind.keys()]) this.update({ uri });
    this.#notices.withdraw("document ");
  }

  dispose() {
    this.clear();
    this.#listening.dispose();
  }
}
