// Runs the editd command, with no shell between.
import { execFile } from "node:child_process";
import * as vscode from "vscode";

export function editdCommand() {
  return vscode.workspace.getConfiguration("editd").get("command", "");
}

/**
 * Resolves to what it has printed.
 * @param {string[]} words
 * @param {string} cwd
 * @returns {Promise<string>}
 */
export function runEditd(words, cwd) {
  const command = editdCommand();
  const missing = new Error(`${command || "editd"} was not found. Give its path in the setting editd.command.`);
  return new Promise((resolve, reject) => {
    if (!command) return reject(missing);
    execFile(command, words, { cwd, maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (error.code === "ENOENT") reject(missing);
      else reject(new Error(refusalIn(stdout) ?? (stderr.trim() || error.message)));
    }).stdin?.end();
  });
}

/**
 * @param {string} output
 * @returns {string | undefined}
 */
function refusalIn(output) {
  try {
    return JSON.parse(output).message;
  } catch {
    return undefined;
  }
}
