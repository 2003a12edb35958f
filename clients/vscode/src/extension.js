// The extension's entry point: it joins the daemon's messages and the commands to the other modules.
/** @import { Marks } from "./messages.js" */
/** @import { Row } from "./rows.js" */
/** @import { Rpc } from "./rpc.js" */
import * as vscode from "vscode";
import { AgentsView } from "./agents-view.js";
import { Connection } from "./connection.js";
import { Diffs } from "./diffs.js";
import { hearFromWindow, takeEdit } from "./edits.js";
import { DIFF_SCHEME, History } from "./history.js";
import { Markings } from "./marks.js";
import { Mirror } from "./mirror.js";
import { Review } from "./review.js";
import { Status } from "./status.js";
import { Waiting } from "./waiting.js";

/** @param {vscode.ExtensionContext} context */
export function activate(context) {
  const connection = new Connection();
  const markings = new Markings();
  const waiting = new Waiting();
  const status = new Status(connection);
  const history = new History(connection);
  const diffs = new Diffs(connection);
  const view = new AgentsView(connection, diffs);
  const review = new Review(connection, view, diffs);

  /** @param {Rpc} rpc */
  function serve(rpc) {
    const mirror = new Mirror(rpc);
    rpc.handlers = {
      "editd/ping": hearFromWindow,
      "editd/edit": (edit) => takeEdit(mirror, edit),
      "editd/marks": (/** @type {Marks} */ marks) => {
        markings.showAuthors(marks);
        void waiting.update(marks);
      },
      "editd/agents": ({ agents }) => status.update(agents),
      "editd/reviewChanged": () => view.refreshIfShown(),
      "textDocument/publishDiagnostics": (warnings) => markings.showWarnings(warnings),
      "window/showMessage": ({ message }) => vscode.window.showWarningMessage(message),
    };
    showConnection();
    return new vscode.Disposable(() => {
      mirror.dispose();
      markings.clear();
      showConnection();
    });
  }

  function showConnection() {
    status.update([]);
    view.refreshIfShown();
  }

  context.subscriptions.push(
    connection,
    markings,
    waiting,
    status,
    diffs,
    view,
    vscode.workspace.registerTextDocumentContentProvider(DIFF_SCHEME, history),
    command("showStatus", () => void vscode.window.showInformationMessage(status.describe())),
    command("showHistory", () => history.show(fileEditor().document.uri)),
    command("undoChange", () => history.undo(fileEditor().document.uri, markings.changeAtCursor(fileEditor()))),
    command("review", () => vscode.commands.executeCommand("editd.agents.focus")),
    command("refresh", () => view.refresh()),
    command("openChanges", (row) => diffs.open(clicked(row))),
    command("undoWork", (row) => review.undo(clicked(row))),
    command("stageWork", (row) => review.stage(clicked(row))),
    command("undoHunk", async () => review.undo(await review.hunkAtCursor())),
    command("undoFile", async () => review.undo(await review.fileInDiff())),
    command("stageFile", async () => review.stage(await review.fileInDiff())),
  );
  void connection.keep(serve);
}

/**
 * Registers a command whose failure is shown as a message from editd.
 * @param {string} name
 * @param {(argument: any) => unknown} run
 */
function command(name, run) {
  return vscode.commands.registerCommand(`editd.${name}`, async (argument) => {
    try {
      await run(argument);
    } catch (error) {
      void vscode.window.showErrorMessage(`editd: ${error instanceof Error ? error.message : error}`);
    }
  });
}

/** @param {Row | undefined} row VS Code passes none while it renews the rows. */
function clicked(row) {
  if (!row) throw new Error("The list has just changed, so nothing was done. Click again.");
  return row;
}

function fileEditor() {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") throw new Error("Open a file first.");
  return editor;
}
