// Remembers what each modified document held before it was modified, also while no daemon runs and across a reload.
// From that text a daemon that comes later can tell what the file has gained since.
//
// VS Code reports the first key as a change to a document that is still unmodified, and only then as its modification.
// So a text that looks unmodified is kept together with the one before it, until the next event shows which it was.
import * as vscode from "vscode";

const MAX_LENGTH = 4 << 20;

export class SavedTexts {
  #stored;
  /** @type {Map<string, {text: string, version: number, earlier: string | undefined}>} */
  #unmodified = new Map();
  #listening = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => this.#note(document, this.of(document))),
    vscode.workspace.onDidChangeTextDocument((event) => this.#change(event)),
    vscode.workspace.onDidSaveTextDocument((document) => this.#forget(document)),
    vscode.workspace.onDidCloseTextDocument((document) => this.#forget(document)),
  );

  /** @param {vscode.Memento} stored */
  constructor(stored) {
    this.#stored = stored;
    for (const document of vscode.workspace.textDocuments) this.#note(document, this.of(document));
  }

  /**
   * @param {vscode.TextDocument} document
   * @returns {string | undefined}
   */
  of(document) {
    return this.#stored.get(keyOf(document));
  }

  dispose() {
    this.#listening.dispose();
  }

  /**
   * @param {vscode.TextDocument} document
   * @param {string | undefined} earlier
   */
  #note(document, earlier) {
    if (document.uri.scheme !== "file" || document.isDirty || document.isClosed) return;
    this.#unmodified.set(keyOf(document), { text: document.getText(), version: document.version, earlier });
  }

  /** @param {vscode.TextDocumentChangeEvent} event */
  #change({ document, contentChanges }) {
    const key = keyOf(document);
    const known = this.#unmodified.get(key);
    if (!document.isDirty) {
      if (this.of(document) !== undefined) void this.#stored.update(key, undefined);
      this.#note(document, contentChanges.length > 0 ? known?.text : undefined);
    } else if (known) {
      const text = known.version === document.version ? (known.earlier ?? known.text) : known.text;
      this.#unmodified.delete(key);
      void this.#stored.update(key, text.length <= MAX_LENGTH ? text : undefined);
    }
  }

  /** @param {vscode.TextDocument} document */
  #forget(document) {
    this.#unmodified.delete(keyOf(document));
    if (this.of(document) !== undefined) void this.#stored.update(keyOf(document), undefined);
    this.#note(document, undefined);
  }
}

/** @param {vscode.TextDocument} document */
function keyOf({ uri }) {
  return `saved ${uri}`;
}
