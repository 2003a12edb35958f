// Shows who changed which lines, and the daemon's warnings.
/** @import { Mark, Marks, Warnings } from "./messages.js" */
import * as vscode from "vscode";
import { COLORS, colorOf } from "./colors.js";
import { fromWire } from "./wire.js";

export class Markings {
  /** @type {Map<string, Mark[]>} */
  #marks = new Map();
  #warnings = vscode.languages.createDiagnosticCollection("editd");
  #bars = new Map(COLORS.map((color) => [color, barIn(color)]));
  #labels = vscode.window.createTextEditorDecorationType({ after: { fontStyle: "italic", margin: "0 0 0 2em" } });
  #listening = vscode.Disposable.from(
    vscode.window.onDidChangeVisibleTextEditors(() => this.#draw()),
    vscode.window.onDidChangeTextEditorSelection(() => this.#offerUndo()),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.#marks.delete(uri.toString())),
  );

  /** @param {Marks} marks */
  showAuthors({ uri, version, marks }) {
    const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri);
    if (document?.version !== version) return; // The daemon sends them again for the newer text.
    this.#marks.set(uri, marks);
    this.#draw();
  }

  /** @param {Warnings} warnings */
  showWarnings({ uri, diagnostics }) {
    const shown = diagnostics.map(({ range, message }) => {
      const warning = new vscode.Diagnostic(fromWire(range), message, vscode.DiagnosticSeverity.Warning);
      warning.source = "editd";
      return warning;
    });
    this.#warnings.set(vscode.Uri.parse(uri), shown);
  }

  /** @param {vscode.TextEditor} editor */
  changeAtCursor(editor) {
    const { line } = editor.selection.active;
    return this.#marksIn(editor).find((mark) => mark.firstLine <= line && line <= mark.lastLine)?.changeId;
  }

  clear() {
    this.#marks.clear();
    this.#warnings.clear();
    this.#draw();
  }

  dispose() {
    vscode.Disposable.from(this.#listening, this.#warnings, this.#labels, ...this.#bars.values()).dispose();
  }

  /** @param {vscode.TextEditor} editor */
  #marksIn({ document }) {
    return this.#marks.get(document.uri.toString()) ?? [];
  }

  #draw() {
    for (const editor of vscode.window.visibleTextEditors) {
      const marks = this.#marksIn(editor)
        .filter((mark) => mark.firstLine < editor.document.lineCount)
        .map((mark) => ({ ...mark, color: colorOf(mark.by) }));
      for (const [color, bar] of this.#bars) {
        const own = marks.filter((mark) => mark.color === color);
        const ranges = own.map((mark) => new vscode.Range(mark.firstLine, 0, mark.lastLine, 0));
        editor.setDecorations(bar, ranges);
      }
      const labels = marks.map(({ firstLine, by, color }) => {
        const { end } = editor.document.lineAt(firstLine).range;
        return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: by, color } } };
      });
      editor.setDecorations(this.#labels, labels);
    }
    this.#offerUndo();
  }

  #offerUndo() {
    const editor = vscode.window.activeTextEditor;
    void vscode.commands.executeCommand("setContext", "editd.onMarkedLine", !!editor && !!this.changeAtCursor(editor));
  }
}

/**
 * A bar beside the lines, and a tick in the scroll bar.
 * @param {vscode.ThemeColor} color
 */
function barIn(color) {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: color,
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
    overviewRulerColor: color,
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
}
