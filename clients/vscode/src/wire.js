// Converts between VS Code's values and those in the daemon's messages.
/** @import { Range } from "./messages.js" */
import * as vscode from "vscode";

/** @param {Range} range */
export function fromWire({ start, end }) {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

/** @param {vscode.Range} range */
export function toWire({ start, end }) {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

/** @param {vscode.WorkspaceFolder} folder */
export function folderToWire({ uri, name }) {
  return { uri: uri.toString(), name };
}
