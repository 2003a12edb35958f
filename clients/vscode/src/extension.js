// The extension's entry point: it joins the daemon's messages and the commands to the other modules.
/** @import { Marks, Removal } from "./messages.js" */
/** @import { Rpc } from "./rpc.js" */
import * as vscode from "vscode";
import { Commands } from "./commands.js";
import { Connection } from "./connection.js";
import { Diffs } from "./diffs.js";
import { hearFromWindow, takeEdit } from "./edits.js";
import { History } from "./history.js";
import { Markings } from "./marks.js";
import { Mirror } from "./mirror.js";
import { Notices, plain, tell } from "./notices.js";
import { Review } from "./review.js";
import { agentsView } from "./rows.js";
import { SavedTexts } from "./saved-texts.js";
import { Status } from "./status.js";
import { Unsaved } from "./unsaved.js";

/** @param {vscode.ExtensionContext} context */
export function activate(context) {
  const notices = new Notices();
  const connection = new Connection(notices, context.workspaceState);
  const savedTexts = new SavedTexts(context.workspaceState);
  const markings = new Markings();
  const unsaved = new Unsaved(notices);
  const status = new Status(connection, notices);
  const history = new History(connection, refresh);
  const diffs = new Diffs(connection);
  const view = agentsView(connection, diffs);
  const review = new Review(connection, view, diffs, history);
  const commands = new Commands(refresh);

  async function refresh() {
    await Promise.all([view.refreshIfShown(), history.view.refreshIfShown()]);
  }

  /** @param {Rpc} rpc */
  function serve(rpc) {
    const mirror = new Mirror(rpc, savedTexts);
    rpc.handlers = {
      "editd/ping": hearFromWindow,
      "editd/edit": (edit) => takeEdit(mirror, edit),
      "editd/marks": (/** @type {Marks} */ marks) => {
        markings.showAuthors(marks);
        unsaved.update(marks);
      },
      "editd/agents": ({ agents }) => status.update(agents),
      "editd/removals": ({ removals }) => showRemovals(removals),
      "editd/reviewChanged": refresh,
      "textDocument/publishDiagnostics": (warnings) => markings.showWarnings(warnings),
      "window/showMessage": ({ message }) => vscode.window.showWarningMessage(plain(message)),
    };
    showConnection();
    return new vscode.Disposable(() => {
      mirror.dispose();
      markings.clear();
      unsaved.clear();
      showRemovals([]);
      showConnection();
    });
  }

  function showConnection() {
    status.update([]);
    void refresh();
  }

  /** @param {Removal[]} removals */
  function showRemovals(removals) {
    const keys = removals.map(({ changeId, message }) => {
      const act = async () => tell(await connection.request("editd/bringBack", { changeId }));
      notices.set(`removal ${changeId}`, { message, button: "Bring It Back", act });
      return `removal ${changeId}`;
    });
    notices.withdraw("removal ", keys);
  }

  async function undoAtCursor() {
    const editor = fileEditor();
    const { uri } = editor.document;
    const marked = markings.changeAtCursor(editor);
    await history.undo(
      uri.toString(),
      marked ?? (await history.choose(uri, "Choose the change to undo"))?.entry?.changeId,
    );
  }

  commands.add("showStatus", () => status.show());
  commands.add("start", () => connection.startDaemon());
  commands.add("review", () => vscode.commands.executeCommand("editd.agents.focus"));
  commands.add("showHistory", () => vscode.commands.executeCommand("editd.history.focus"));
  commands.add("showFileHistory", async () => {
    const moment = await history.choose(fileEditor().document.uri, "Choose a change to see it");
    if (moment) await history.open(moment);
  });
  commands.add("refresh", refresh);
  commands.add("showMore", () => history.showMore());
  commands.add("openChanges", (row) => diffs.open(clicked(row)));
  commands.add("openEntry", (moment) => history.open(clicked(moment)));
  commands.addAction("undoChange", undoAtCursor);
  commands.addAction("undoEntry", (moment) => history.undo(clicked(moment).uri, moment.entry.changeId));
  commands.addAction("restoreBefore", (moment) => history.restore(clicked(moment)));
  commands.addAction("restoreTo", (moment) => history.restore(clicked(moment)));
  commands.addAction("undoShown", () => history.undo(clicked(history.active).uri, history.active?.entry?.changeId));
  commands.addAction("restoreShown", () => history.restore(clicked(history.active)));
  commands.addAction("undoWork", (row) => review.undo(clicked(row)));
  commands.addAction("stageWork", (row) => review.changeIndex("stage", clicked(row)));
  commands.addAction("unstageWork", (row) => review.changeIndex("unstage", clicked(row)));
  commands.addAction("assignWork", (row) => review.assign(clicked(row)));
  commands.addAction("commitWork", async (given) => {
    const row = given ?? (await review.chooseAgent());
    if (row) await review.commit(row);
  });
  commands.addAction("undoHunk", async () => review.undo(await review.hunkAtCursor()));
  commands.addAction("undoFile", async () => review.undo(await review.fileInDiff()));
  commands.addAction("stageFile", async () => review.changeIndex("stage", await review.fileInDiff()));

  const parts = [connection, notices, savedTexts, markings, unsaved, status, history, diffs, view, commands];
  context.subscriptions.push(...parts);
  void connection.keep(serve);
}

/**
 * @template Row
 * @param {Row | undefined} row VS Code passes none while it renews the rows.
 */
function clicked(row) {
  if (!row) throw new Error("The list has just changed, so nothing was done. Click again.");
  return row;
}

function fileEditor() {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") throw new Error("Open a file first.");
  return editor;
}
