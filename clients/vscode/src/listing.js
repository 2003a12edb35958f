// A view in the side bar that lists what the daemon says of each workspace folder.
/** @import { Connection } from "./connection.js" */
import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";

/**
 * @template Row
 * @typedef {object} Source
 * @property {(folder: vscode.WorkspaceFolder) => Promise<{rows: Row[], notes: string[]}>} load
 * @property {(row: Row) => Row[]} rowsUnder
 * @property {(row: Row) => vscode.TreeItem} itemFor
 * @property {string} empty What to say if there is no row.
 * @property {{areOpen: boolean, refresh: () => void}} [dependent] What else shows this list's contents.
 */

/** @template Row */
export class Listing {
  /** @type {Row[]} Those at the top. */
  rows = [];
  #connection;
  #source;
  /** @type {vscode.EventEmitter<void>} */
  #changed = new vscode.EventEmitter();
  #tree;
  #listening;
  #running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #next;

  /**
   * @param {string} id
   * @param {Connection} connection
   * @param {Source<Row>} source
   */
  constructor(id, connection, source) {
    this.#connection = connection;
    this.#source = source;
    this.#tree = vscode.window.createTreeView(id, {
      treeDataProvider: {
        onDidChangeTreeData: this.#changed.event,
        getChildren: (/** @type {Row | undefined} */ row) => (row ? source.rowsUnder(row) : this.rows),
        getTreeItem: source.itemFor,
      },
    });
    this.#listening = vscode.Disposable.from(
      this.#tree.onDidChangeVisibility(() => this.refreshIfShown()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.refreshIfShown()),
    );
  }

  /** A list costs the daemon work, so none is asked for while nobody would see it. */
  async refreshIfShown() {
    if (this.#tree.visible || this.#source.dependent?.areOpen) await this.refresh();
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

  /** Without a daemon the view is left empty, and so shows its offer to start one. */
  async #load() {
    const rows = [];
    const notes = [];
    for (const folder of this.#connection.link ? (vscode.workspace.workspaceFolders ?? []) : []) {
      try {
        const found = await this.#source.load(folder);
        rows.push(...found.rows);
        notes.push(...found.notes);
      } catch (error) {
        notes.push(error instanceof Error ? error.message : String(error));
      }
    }
    if (rows.length + notes.length === 0) notes.push(this.#source.empty);
    this.#tree.message = this.#connection.link ? [...new Set(notes)].join(" ") : "";
    // A click that comes while VS Code renews the rows is lost, so they are renewed only if they differ.
    if (!isDeepStrictEqual(rows, this.rows)) {
      this.rows = rows;
      this.#changed.fire();
    }
    if (this.#connection.link) this.#source.dependent?.refresh();
  }
}
