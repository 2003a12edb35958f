// Takes other people's changes into modified documents.
//
// Extensions run in another process than the window, which may be frozen or closed while they go on. The window refuses
// an edit if a key was typed since this process last heard from it. So an edit is tried until its deadline, for as long
// as the lines that it changes stand.
/** @import { Edit } from "./messages.js" */
/** @import { Mirror } from "./mirror.js" */
import { createHash } from "node:crypto";
import * as vscode from "vscode";
import { fromWire } from "./wire.js";

/** Resolves at the window's next sign of life. A key is one, and overtakes an answer when the window is busy. */
export async function hearFromWindow() {
  /** @type {vscode.Disposable | undefined} */
  let listening;
  const typed = new Promise((resolve) => {
    listening = vscode.workspace.onDidChangeTextDocument(resolve);
  });
  await Promise.race([typed, vscode.commands.executeCommand("noop")]).finally(() => listening?.dispose());
  return {};
}

/**
 * @param {Mirror} mirror
 * @param {Edit} edit
 */
export async function takeEdit(mirror, edit) {
  await hearFromWindow(); // A frozen window would queue the edit, and apply it late.
  const document = mirror.find(edit.uri);
  while (document && fits(mirror, document, edit) && Date.now() < edit.deadline) {
    const { version } = document;
    if (await apply(document, edit)) return { applied: true };
    if (document.version === version) break;
  }
  return { applied: false };
}

/**
 * @param {Mirror} mirror
 * @param {vscode.TextDocument} document
 * @param {Edit} edit
 */
function fits(mirror, document, { version, digest, footing }) {
  if (document.version !== version) {
    if (!document.isDirty || footing?.breaks !== document.lineCount - 1) return false;
    return footing.lines.every(({ line, text }) => document.lineAt(line).text === text);
  }
  if (createHash("sha256").update(document.getText()).digest("hex") === digest) return true;
  mirror.resend(document);
  return false;
}

/**
 * The window makes an editor's edit at once, and a workspace's only after steps between which a key may fall.
 * @param {vscode.TextDocument} document
 * @param {Edit} edit
 */
function apply(document, { edits }) {
  const editor = vscode.window.visibleTextEditors.find((each) => each.document === document && each.viewColumn);
  if (editor) {
    return editor.edit((change) => {
      for (const { range, newText } of edits) change.replace(fromWire(range), newText);
    });
  }
  const change = new vscode.WorkspaceEdit();
  for (const { range, newText } of edits) change.replace(document.uri, fromWire(range), newText);
  return vscode.workspace.applyEdit(change);
}
