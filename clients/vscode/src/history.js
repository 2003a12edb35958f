// The History view, and all that takes a recorded change back.
/** @import { Connection } from "./connection.js" */
/** @import { Entry, Timeline } from "./messages.js" */
/** @typedef {{uri: string, folder?: string, entry?: Entry}} Moment Without an entry, it is the row that asks for more. */
import { basename } from "node:path";
import * as vscode from "vscode";
import { colorOf } from "./colors.js";
import { Listing } from "./listing.js";
import { tell } from "./notices.js";
import { phrase } from "./rows.js";

const SCHEME = "editd-change";
const PAGE = 100;

export class History {
  /** @type {Listing<Moment>} */
  view;
  #connection;
  #limit = PAGE;
  #afterChange;
  #providing = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: async ({ query }) => {
      await this.#connection.firstAttempt; // A window that is reloaded asks at once for the diffs that it had open.
      return (await this.#connection.request("editd/change", JSON.parse(query))).diff;
    },
  });

  /**
   * @param {Connection} connection
   * @param {() => unknown} afterChange
   */
  constructor(connection, afterChange) {
    this.#connection = connection;
    this.#afterChange = afterChange;
    const source = { rowsUnder: () => [], itemFor, empty: "No change is on record yet." };
    this.view = new Listing("editd.history", connection, { ...source, load: (folder) => this.#load(folder) });
  }

  showMore() {
    this.#limit += PAGE;
    return this.view.refresh();
  }

  /** @param {Moment} moment */
  async open({ uri, entry }) {
    if (!entry) return;
    const { changeId, point, title } = entry;
    // What has changed since a checkpoint grows, and VS Code asks only once for each address.
    const query = JSON.stringify(changeId ? { uri, changeId } : { uri, point, at: Date.now() });
    const path = `/${(changeId ? title : `Since ${title}`).replaceAll("/", "∕")}.diff`;
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, path, query }), { preview: true });
  }

  /** @returns {Moment | undefined} The entry whose diff is in the active editor. */
  get active() {
    const shown = vscode.window.activeTextEditor?.document.uri;
    if (shown?.scheme !== SCHEME) return undefined;
    const { uri, changeId, point } = JSON.parse(shown.query);
    return { uri, entry: { changeId, point: point ?? changeId, title: "", summary: "", time: "" } };
  }

  /**
   * Lets the person choose one of a file's changes.
   * @param {vscode.Uri} file
   * @param {string} placeHolder
   * @returns {Promise<Moment | undefined>}
   */
  async choose(file, placeHolder) {
    const uri = file.toString();
    /** @type {Timeline} */
    const { entries } = await this.#connection.request("editd/timeline", { uri });
    const changes = entries.filter(({ changeId }) => changeId);
    if (changes.length === 0) throw new Error("No change to this file is recorded.");
    const choices = changes.map((entry) => ({ uri, entry, label: entry.title, description: describe(entry) }));
    return vscode.window.showQuickPick(choices, { placeHolder });
  }

  /**
   * Asks first if the change has several files. Where `uri` is one of them, the person may choose that one alone.
   * @param {string} uri
   * @param {string | undefined} changeId
   */
  async undo(uri, changeId) {
    if (!changeId) return;
    /** @type {{question?: string, message: string, hasFile: boolean}} */
    const { question, message, hasFile } = await this.#connection.request("editd/change", { uri, changeId });
    const one = `Only ${basename(vscode.Uri.parse(uri).path)}`;
    const buttons = hasFile ? [one, "All Files"] : ["Undo"];
    const choice =
      !question || (await vscode.window.showWarningMessage(question, { modal: true, detail: message }, ...buttons));
    if (!choice) return;
    this.tell(uri, await this.#connection.request("editd/undo", { uri, changeId, onlyFile: choice === one }));
  }

  /** @param {Moment} moment */
  async restore({ uri, entry }) {
    const wanted = { uri, point: entry?.point };
    const { question, message } = await this.#connection.request("editd/restore", { ...wanted, dryRun: true });
    if (!question) return tell({ message });
    if (await vscode.window.showWarningMessage(question, { modal: true, detail: message }, "Restore")) {
      this.tell(uri, await this.#connection.request("editd/restore", wanted));
    }
  }

  /**
   * Says what a change has done, with a button that takes it back.
   * @param {string} uri
   * @param {{message: string, change_id?: string}} outcome
   */
  tell(uri, outcome) {
    tell(outcome, async (changeId) => {
      tell({ message: (await this.#connection.request("editd/undo", { uri, changeId })).message });
      await this.#afterChange();
    });
  }

  dispose() {
    vscode.Disposable.from(this.view, this.#providing).dispose();
  }

  /** @param {vscode.WorkspaceFolder} folder */
  async #load(folder) {
    const uri = folder.uri.toString();
    const place = vscode.workspace.workspaceFolders?.length === 1 ? { uri } : { uri, folder: folder.name };
    /** @type {Timeline} */
    const { entries, hasMore, notes } = await this.#connection.request("editd/timeline", { uri, limit: this.#limit });
    return { rows: [...entries.map((entry) => ({ ...place, entry })), ...(hasMore ? [place] : [])], notes };
  }
}

/** @param {Moment} moment */
function itemFor(moment) {
  const { uri, folder, entry } = moment;
  if (!entry) return { label: "Show More…", command: { command: "editd.showMore", title: "Show More" } };
  const { title, changeId, point, by, undone } = entry;
  const item = new vscode.TreeItem(title);
  item.id = JSON.stringify([uri, point, entry.time]);
  item.description = phrase(folder, describe(entry));
  item.tooltip = phrase(title, entry.summary, new Date(entry.time).toLocaleString(), changeId && `change ${changeId}`);
  const color = undone ? new vscode.ThemeColor("disabledForeground") : by ? colorOf(by) : undefined;
  item.iconPath = new vscode.ThemeIcon(changeId ? (undone ? "circle-slash" : "git-commit") : "bookmark", color);
  item.contextValue = changeId ? (undone ? "undone" : "change") : "checkpoint";
  item.command = { command: "editd.openEntry", title: "Open Diff", arguments: [moment] };
  return item;
}

/** @param {Entry} entry */
function describe({ summary, time }) {
  const moment = new Date(time);
  const isToday = moment.toDateString() === new Date().toDateString();
  return phrase(summary, moment.toLocaleString([], { timeStyle: "short", ...(isToday ? {} : { dateStyle: "short" }) }));
}
