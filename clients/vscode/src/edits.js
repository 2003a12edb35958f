// Takes other people's changes into modified documents.
/** @import { Edit } from "./messages.js" */
/** @import { Mirror } from "./mirror.js" */
import { createHash } from "node:crypto";
import * as vscode from "vscode";
import { fromWire } from "./wire.js";

/** Extensions run in another process than the window, which may be frozen or closed while they go on. */
export async function hearFromWindow() {
  await vscode.commands.executeCommand("noop");
  return {};
}

/**
 * @param {Mirror} mirror
 * @param {Edit} edit
 */
export async function takeEdit(mirror, edit) {
  await hearFromWindow(); // A frozen window would queue the edit, and apply it late.
  const document = mirror.find(edit.uri);
  if (document?.version !== edit.version) return { applied: false };
  if (createHash("sha256").update(document.getText()).digest("hex") !== edit.digest) {
    mirror.resend(document);
    return { applied: false };
  }
  if (Date.now() >= edit.deadline) return { applied: false };
  const change = new vscode.WorkspaceEdit();
  for (const { range, newText } of edit.edits) change.replace(document.uri, fromWire(range), newText);
  // This carries the version just checked, and the window refuses it if a key was typed since.
  return { applied: await vscode.workspace.applyEdit(change) };
}
