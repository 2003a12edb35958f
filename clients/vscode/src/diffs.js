// Opens VS Code's diff editor on an agent's work: the file without that work on the left, and the file itself on the right.
/** @import { Connection } from "./connection.js" */
/** @import { ReviewedFile } from "./messages.js" */
/** @import { Row } from "./rows.js" */
/** @typedef {{uri: string, agent: string, paths: [string]}} Work The parameters of editd/before. */
import { basename } from "node:path";
import * as vscode from "vscode";

const SCHEME = "editd-before";

export class Diffs {
  #connection;
  /** @type {vscode.EventEmitter<vscode.Uri>} */
  #changed = new vscode.EventEmitter();
  #listening = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: this.#changed.event,
      provideTextDocumentContent: (uri) => this.#textOf(uri),
    }),
    vscode.window.tabGroups.onDidChangeTabs(() => this.#offerActions()),
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.#offerActions()),
  );

  /** @param {Connection} connection */
  constructor(connection) {
    this.#connection = connection;
  }

  get areOpen() {
    return leftSides().length > 0;
  }

  /** @returns {Work | undefined} What the active diff editor shows. */
  get active() {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    const isOurs = input instanceof vscode.TabInputTextDiff && input.original.scheme === SCHEME;
    return isOurs ? JSON.parse(input.original.query) : undefined;
  }

  /** @param {Row} row */
  async open(row) {
    const { agent, file, hunk, tangle } = row;
    if (!file) {
      const sides = agent.files.map((each) => [vscode.Uri.parse(each.uri), ...sidesOf(row, each)]);
      return vscode.commands.executeCommand("vscode.changes", agent.title, sides);
    }
    const line = ((hunk ?? tangle ?? file.hunks[0])?.line ?? 1) - 1;
    const options = { preview: true, selection: new vscode.Range(line, 0, line, 0) };
    const title = `${basename(file.path)} (${agent.title})`;
    return vscode.commands.executeCommand("vscode.diff", ...sidesOf(row, file), title, options);
  }

  refresh() {
    for (const { uri } of leftSides()) this.#changed.fire(uri);
  }

  dispose() {
    vscode.Disposable.from(this.#listening, this.#changed).dispose();
  }

  /** @param {vscode.Uri} uri */
  async #textOf(uri) {
    if (!uri.query) return "";
    await this.#connection.firstAttempt;
    /** @type {{text: string}} */
    const { text } = await this.#connection.request("editd/before", JSON.parse(uri.query));
    return text;
  }

  #offerActions() {
    void vscode.commands.executeCommand("setContext", "editd.inDiff", this.active !== undefined);
  }
}

function leftSides() {
  return vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
}

/**
 * @param {Row} row
 * @param {ReviewedFile} file
 */
function sidesOf({ agent }, file) {
  const now = vscode.Uri.parse(file.uri);
  /** @type {Work} */
  const work = { uri: agent.root, agent: agent.name, paths: [file.path] };
  const empty = now.with({ scheme: SCHEME });
  return [empty.with({ query: JSON.stringify(work) }), file.status === "deleted" ? empty : now];
}
