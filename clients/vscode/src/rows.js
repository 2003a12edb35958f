// The rows of the side bar's view: an agent, one of its files, or a place in that file.
/** @import { Agent, Hunk, ReviewedFile, Tangle } from "./messages.js" */
/** @typedef {{folder: vscode.WorkspaceFolder, agent: Agent, file?: ReviewedFile, hunk?: Hunk, tangle?: Tangle}} Row */
import { dirname } from "node:path";
import * as vscode from "vscode";
import { colorOf } from "./colors.js";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
const MAX_EXPANDED_FILES = 3;

/**
 * @param {Row} row
 * @returns {Row[]}
 */
export function rowsUnder(row) {
  if (row.hunk || row.tangle) return [];
  if (!row.file) return row.agent.files.map((file) => ({ ...row, file }));
  const hunks = row.file.status === "updated" ? row.file.hunks : []; // Otherwise the one hunk is the file.
  return [...hunks.map((hunk) => ({ ...row, hunk })), ...row.file.entangled.map((tangle) => ({ ...row, tangle }))];
}

/** @param {Row} row */
export function itemFor(row) {
  const { folder, agent, file, hunk, tangle } = row;
  const item = hunk ? hunkItem(row, hunk) : tangle ? tangleItem(tangle) : file ? fileItem(row, file) : agentItem(row);
  item.id = JSON.stringify([folder.index, agent.name, file?.path, hunk?.id, tangle, agent.files.length > 0]);
  if (file) item.command = { command: "editd.openChanges", title: "Open Changes", arguments: [row] };
  return item;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Row} row */
function agentItem({ folder, agent }) {
  const { name, label, connected, paused, files } = agent;
  const item = new vscode.TreeItem(name, files.length > 0 ? Expanded : None);
  const work = files.length > 0 ? counted(files.length, "file") : "no changes";
  const place = vscode.workspace.workspaceFolders?.length !== 1 && folder.name;
  item.description = phrase(paused && "paused", place, label || work);
  item.tooltip = phrase(name, label, work, connected ? "connected" : "no longer connected");
  item.iconPath = new vscode.ThemeIcon(connected ? "circle-large-filled" : "circle-large-outline", colorOf(name));
  item.contextValue = files.length > 0 ? "agent" : "idle";
  return item;
}

/**
 * @param {Row} row
 * @param {ReviewedFile} file
 */
function fileItem(row, file) {
  const state = row.agent.files.length > MAX_EXPANDED_FILES ? Collapsed : Expanded;
  const item = new vscode.TreeItem(vscode.Uri.parse(file.uri), rowsUnder(row).length > 0 ? state : None);
  const status = { created: "new", deleted: "deleted", updated: "" }[file.status];
  const parent = dirname(file.path);
  item.description = phrase(parent !== "." && parent, status, sizeOf(file), file.entangled.length > 0 && "entangled");
  item.tooltip = file.path;
  item.iconPath = vscode.ThemeIcon.File;
  item.contextValue = file.hunks.length > 0 ? "file" : "entangled";
  return item;
}

/**
 * @param {Row} row
 * @param {Hunk} hunk
 */
function hunkItem({ agent }, hunk) {
  const item = new vscode.TreeItem(`${hunk.line}: ${hunk.preview}`);
  const kind = hunk.removed === 0 ? "added" : hunk.added === 0 ? "removed" : "modified";
  item.tooltip = phrase(`Line ${hunk.line}`, sizeOf(hunk), hunk.preview);
  item.iconPath = new vscode.ThemeIcon(`diff-${kind}`, colorOf(agent.name));
  item.contextValue = "hunk";
  return item;
}

/** @param {Tangle} tangle */
function tangleItem(tangle) {
  const item = new vscode.TreeItem(`${tangle.line}: entangled with ${tangle.with}`);
  item.tooltip = `This work cannot be told from that of ${tangle.with}, so it is neither undone nor staged from here.`;
  item.iconPath = new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground"));
  item.contextValue = "entangled";
  return item;
}

/** @param {{added: number, removed: number}} lines */
function sizeOf({ added, removed }) {
  return [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(" ");
}

/** @param {...(string | false | null)} parts */
function phrase(...parts) {
  return parts.filter(Boolean).join(" · ");
}
