// The rows of the Agents view: an owner of work, one of its files, or a place in that file.
/** @import { Connection } from "./connection.js" */
/** @import { Diffs } from "./diffs.js" */
/** @import { Agent, Hunk, Reviewed, ReviewedFile, Tangle } from "./messages.js" */
/** @typedef {{folder: vscode.WorkspaceFolder, agent: Agent, file?: ReviewedFile, hunk?: Hunk, tangle?: Tangle}} Row */
import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { colorOf } from "./colors.js";
import { Listing } from "./listing.js";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
const MAX_EXPANDED_FILES = 3;
const MAX_EXPANDED_UNOWNED = 10;
const WARNING = new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground"));
const STAGED = new vscode.ThemeColor("charts.green");

/**
 * @param {Connection} connection
 * @param {Diffs} diffs
 * @returns {Listing<Row>}
 */
export function agentsView(connection, diffs) {
  /** @param {vscode.WorkspaceFolder} folder */
  async function load(folder) {
    /** @type {Reviewed} */
    const { agents, unowned, notes } = await connection.request("editd/review", { uri: folder.uri.toString() });
    return { rows: [...agents, ...unowned].map((agent) => ({ folder, agent })), notes };
  }
  const empty = "No agent has uncommitted work here.";
  return new Listing("editd.agents", connection, { load, rowsUnder, itemFor, empty, dependent: diffs });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {...(string | false | null | undefined)} parts */
export function phrase(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/**
 * @param {Row} row
 * @returns {Row[]}
 */
function rowsUnder(row) {
  if (row.hunk || row.tangle) return [];
  if (!row.file) return row.agent.files.map((file) => ({ ...row, file }));
  const hunks = row.file.hunks.filter((hunk) => !hunk.whole);
  return [...hunks.map((hunk) => ({ ...row, hunk })), ...row.file.entangled.map((tangle) => ({ ...row, tangle }))];
}

/** @param {Row} row */
function itemFor(row) {
  const { folder, agent, file, hunk, tangle } = row;
  const item = hunk ? hunkItem(row, hunk) : tangle ? tangleItem(tangle) : file ? fileItem(row, file) : agentItem(row);
  const hasFiles = agent.files.length > 0;
  item.id = JSON.stringify([folder.index, agent.root, agent.title, file?.path, hunk?.id, tangle, hasFiles]);
  item.contextValue = hunk ? "undo" : tangle ? "" : actionsOn(row).join(" ");
  if (file) item.command = { command: "editd.openChanges", title: "Open Changes", arguments: [row] };
  return item;
}

/**
 * The words by which package.json chooses a row's buttons.
 * @param {Row} row
 */
function actionsOn({ agent, file }) {
  const files = file ? [file] : agent.files;
  const { staged } = file ?? agent;
  const canUndo = files.some((each) => each.hunks.length > 0);
  const isGits = agent.inGit && !agent.maybe;
  const actions = {
    open: !file && files.length > 0,
    undo: canUndo,
    stage: isGits && canUndo && staged !== "all",
    unstage: isGits && staged,
    commit: isGits && canUndo && !file,
    assign: files.some((each) => each.changeIds),
  };
  return Object.entries(actions).flatMap(([name, isOffered]) => (isOffered ? [name] : []));
}

/** @param {Row} row */
function agentItem({ folder, agent }) {
  const { name, title, summary, connected, files, maybe } = agent;
  const isLong = maybe && files.length > MAX_EXPANDED_UNOWNED;
  const item = new vscode.TreeItem(title, files.length === 0 ? None : isLong ? Collapsed : Expanded);
  item.description = phrase(vscode.workspace.workspaceFolders?.length !== 1 && folder.name, summary);
  item.tooltip = maybe ? "Changes by other programs. Assign them, if you know whose they are." : phrase(title, summary);
  const circle = connected ? "circle-large-filled" : "circle-large-outline";
  item.iconPath = maybe ? new vscode.ThemeIcon("question") : new vscode.ThemeIcon(circle, colorOf(name));
  return item;
}

/**
 * @param {Row} row
 * @param {ReviewedFile} file
 */
function fileItem(row, file) {
  const state = row.agent.files.length > MAX_EXPANDED_FILES || file.staged === "all" ? Collapsed : Expanded;
  const item = new vscode.TreeItem(basename(file.path), rowsUnder(row).length > 0 ? state : None);
  const parent = dirname(file.path);
  item.resourceUri = vscode.Uri.parse(file.uri);
  item.description = phrase(parent !== "." && parent, file.summary);
  item.tooltip = phrase(file.path, file.summary);
  const tick = file.staged && new vscode.ThemeIcon(file.staged === "all" ? "pass-filled" : "pass", STAGED);
  item.iconPath = file.overlaps ? WARNING : (tick ?? vscode.ThemeIcon.File);
  return item;
}

/**
 * @param {Row} row
 * @param {Hunk} hunk
 */
function hunkItem({ agent }, { line, preview, added, removed }) {
  const item = new vscode.TreeItem(`${line}: ${preview}`);
  const kind = removed === 0 ? "added" : added === 0 ? "removed" : "modified";
  item.tooltip = phrase(`Line ${line}`, `+${added} -${removed}`, preview);
  item.iconPath = new vscode.ThemeIcon(`diff-${kind}`, colorOf(agent.name));
  return item;
}

/** @param {Tangle} tangle */
function tangleItem(tangle) {
  const item = new vscode.TreeItem(`${tangle.line}: entangled with ${tangle.with}`);
  item.tooltip = `This work cannot be told from that of ${tangle.with}, so it is neither undone nor staged from here.`;
  item.iconPath = WARNING;
  return item;
}
