// The side bar's view of each agent's work since the last commit.
/** @import { Connection } from "./connection.js" */
/** @import { Diffs } from "./diffs.js" */
/** @import { Reviewed } from "./messages.js" */
/** @import { Row } from "./rows.js" */
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { itemFor, rowsUnder } from "./rows.js";

export class AgentsView {
  /** @type {Row[]} One for each agent in each workspace folder. */
  agents = [];
  #connection;
  #diffs;
  /** @type {vscode.EventEmitter<void>} */
  #changed = new vscode.EventEmitter();
  #tree = vscode.window.createTreeView("editd.agents", {
    showCollapseAll: true,
    treeDataProvider: {
      onDidChangeTreeData: this.#changed.event,
      getChildren: (/** @type {Row | undefined} */ row) => (row ? rowsUnder(row) : this.agents),
      getTreeItem: itemFor,
    },
  });
  #listening = vscode.Disposable.from(
    this.#tree.onDidChangeVisibility(() => this.refreshIfShown()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => this.refreshIfShown()),
  );
  #running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #next;

  /**
   * @param {Connection} connection
   * @param {Diffs} diffs
   */
  constructor(connection, diffs) {
    this.#connection = connection;
    this.#diffs = diffs;
  }

  /** A review costs the daemon a diff for each agent, so none is asked for while nobody would see it. */
  refreshIfShown() {
    if (this.#tree.visible || this.#diffs.areOpen) void this.refresh();
  }

  /** Calls that come while a refresh is under way share the next one. */
  refresh() {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      this.#running = this.#load();
      return this.#running;
    });
    return this.#next;
  }

  dispose() {
    vscode.Disposable.from(this.#listening, this.#tree, this.#changed).dispose();
  }

  async #load() {
    const agents = [];
    const notes = [];
    for (const folder of vscode.workspace.workspaceFolders ?? []) {
      try {
        /** @type {Reviewed} */
        const review = await this.#connection.request("editd/review", { uri: folder.uri.toString() });
        agents.push(...review.agents.map((agent) => ({ folder, agent })));
        notes.push(...review.notes);
      } catch (error) {
        notes.push(error instanceof Error ? error.message : String(error));
      }
    }
    if (agents.length + notes.length === 0) notes.push("No agent has changed a file here since the last commit.");
    this.#tree.message = notes.join(" ");
    // A click that comes while VS Code renews the rows is lost, so they are renewed only if they differ.
    if (!isDeepStrictEqual(agents, this.agents)) {
      this.agents = agents;
      this.#changed.fire();
    }
    this.#diffs.refresh();
  }
}
