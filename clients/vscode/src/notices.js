// Notifications that go when their cause does.
//
// An extension cannot close an ordinary notification, only one that reports progress. So each notice is such a report,
// which is complete from the start. Its one button carries the notice's action, and a link in its text dismisses it.
/** @typedef {{message: string, button: string, act: () => unknown}} Notice */
import * as vscode from "vscode";

export class Notices {
  /** @type {Map<string, {message: string, close: () => void}>} One that was dismissed stays here until its cause goes. */
  #known = new Map();
  #command = vscode.commands.registerCommand("editd.dismiss", (key) => this.#known.get(key)?.close());

  /**
   * Shows a notice, or without one withdraws it.
   * @param {string} key
   * @param {Notice | undefined} notice
   */
  set(key, notice) {
    if (this.#known.get(key)?.message === notice?.message) return;
    this.#known.get(key)?.close();
    this.#known.delete(key);
    if (!notice) return;
    const closed = new Promise((resolve) => this.#known.set(key, { ...notice, close: () => resolve(undefined) }));
    const argument = encodeURIComponent(JSON.stringify([key])).replaceAll(")", "%29");
    const title = `${plain(notice.message)} [Dismiss](command:editd.dismiss?${argument})`;
    // VS Code takes a string here as the button's label.
    const cancellable = /** @type {boolean} */ (/** @type {unknown} */ (notice.button));
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable };
    void vscode.window.withProgress(options, (progress, button) => {
      progress.report({ increment: 100 });
      button.onCancellationRequested(() => {
        this.#known.get(key)?.close();
        void reporting(notice.act);
      });
      return closed;
    });
  }

  /**
   * Withdraws those whose keys start with `prefix`, apart from the `kept` ones.
   * @param {string} prefix
   * @param {string[]} kept
   */
  withdraw(prefix, kept = []) {
    for (const key of [...this.#known.keys()]) {
      if (key.startsWith(prefix) && !kept.includes(key)) this.set(key, undefined);
    }
  }

  dispose() {
    this.withdraw("");
    this.#command.dispose();
  }
}

/**
 * A notification would turn a file's name or an agent's task into a link, if it looked like one.
 * @param {string} text
 */
export function plain(text) {
  return text.replaceAll("](", "]\u200b(");
}

/**
 * Says what was done, and offers to undo it.
 * @param {{message: string, status?: string, change_id?: string}} outcome
 * @param {(changeId: string) => unknown} [undo]
 */
export function tell({ message, status, change_id: changeId }, undo) {
  const buttons = changeId && undo ? [status === "undone" ? "Restore" : "Undo"] : [];
  void vscode.window.showInformationMessage(plain(message), ...buttons).then((choice) => {
    if (choice && changeId) void reporting(() => undo?.(changeId));
  });
}

/**
 * Runs an action whose failure is shown as a message from editd.
 * @param {() => unknown} act
 */
export async function reporting(act) {
  try {
    await act();
  } catch (error) {
    void vscode.window.showErrorMessage(plain(`editd: ${error instanceof Error ? error.message : error}`));
  }
}
