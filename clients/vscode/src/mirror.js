// Tells the daemon what each file's document holds, and whether it is modified.
//
// This does not go through vscode-languageclient, which cannot send the modified flag together with the text.
/** @import { Rpc } from "./rpc.js" */
/** @import { SavedTexts } from "./saved-texts.js" */
import * as vscode from "vscode";
import { folderToWire, toWire } from "./wire.js";

export class Mirror {
  #rpc;
  #savedTexts;
  /** @type {Map<string, {document: vscode.TextDocument, eol: vscode.EndOfLine, modified: boolean}>} */
  #sent = new Map();
  #listening = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => this.#open(document)),
    vscode.workspace.onDidChangeTextDocument((event) => this.#change(event)),
    vscode.workspace.onDidSaveTextDocument((document) => this.#save(document)),
    vscode.workspace.onDidCloseTextDocument((document) => this.#close(document)),
    vscode.workspace.onDidDeleteFiles(({ files }) => {
      this.#rpc.notify("workspace/didDeleteFiles", { files: files.map((uri) => ({ uri: uri.toString() })) });
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
      const event = { added: added.map(folderToWire), removed: removed.map(folderToWire) };
      this.#rpc.notify("workspace/didChangeWorkspaceFolders", { event });
    }),
  );

  /**
   * @param {Rpc} rpc
   * @param {SavedTexts} savedTexts
   */
  constructor(rpc, savedTexts) {
    this.#rpc = rpc;
    this.#savedTexts = savedTexts;
    for (const document of vscode.workspace.textDocuments) this.#open(document);
  }

  /** @param {string} uri */
  find(uri) {
    return this.#sent.get(uri)?.document;
  }

  /** @param {vscode.TextDocument} document */
  resend(document) {
    this.#sendChanges(document, [{ text: document.getText() }]);
  }

  dispose() {
    this.#listening.dispose();
  }

  /** @param {vscode.TextDocument} document */
  #open(document) {
    if (document.uri.scheme !== "file") return;
    const { languageId, version, eol, isDirty: modified } = document;
    const textDocument = { uri: document.uri.toString(), languageId, version, text: document.getText() };
    const send = (/** @type {string | undefined} */ savedText) =>
      this.#rpc.notify("textDocument/didOpen", { textDocument, modified, savedText });
    if (send(this.#savedTexts.of(document)) || send(undefined)) {
      this.#sent.set(textDocument.uri, { document, eol, modified });
    }
  }

  /** @param {vscode.TextDocumentChangeEvent} event */
  #change({ document, contentChanges }) {
    const sent = this.#sent.get(document.uri.toString());
    if (!sent) return;
    if (sent.eol !== document.eol) this.resend(document);
    else if (contentChanges.length > 0 || sent.modified !== document.isDirty) {
      const changes = contentChanges.map(({ range, text }) => ({ range: toWire(range), text }));
      this.#sendChanges(document, changes);
    }
  }

  /**
   * @param {vscode.TextDocument} document
   * @param {object[]} contentChanges
   */
  #sendChanges(document, contentChanges) {
    const { version, eol, isDirty: modified } = document;
    const textDocument = { uri: document.uri.toString(), version };
    this.#sent.set(textDocument.uri, { document, eol, modified });
    if (!this.#rpc.notify("textDocument/didChange", { textDocument, contentChanges, modified })) this.#close(document);
  }

  /** @param {vscode.TextDocument} document */
  #save(document) {
    const uri = document.uri.toString();
    if (!this.#sent.has(uri)) return;
    this.#rpc.notify("textDocument/didSave", { textDocument: { uri } });
    this.#sendChanges(document, []); // Keys typed during the save leave the document modified.
  }

  /** @param {vscode.TextDocument} document */
  #close(document) {
    const uri = document.uri.toString();
    if (this.#sent.delete(uri)) this.#rpc.notify("textDocument/didClose", { textDocument: { uri } });
  }
}
