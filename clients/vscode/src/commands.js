// Registers the commands.
import * as vscode from "vscode";
import { reporting } from "./notices.js";

const DOUBLE_CLICK_MS = 500;

export class Commands {
  /** @type {vscode.Disposable[]} */
  #registered = [];
  #afterChange;
  /** @type {Set<string>} */
  #running = new Set();
  #clickedAt = 0;

  /** @param {() => Promise<unknown>} afterChange */
  constructor(afterChange) {
    this.#afterChange = afterChange;
  }

  /**
   * @param {string} name
   * @param {(argument: any) => unknown} run
   */
  add(name, run) {
    this.#registered.push(vscode.commands.registerCommand(`editd.${name}`, (given) => reporting(() => run(given))));
  }

  /**
   * Adds a command that changes something. The second half of a double click does nothing, whether it meets the same
   * button or, once the rows have moved up, another one.
   * @param {string} name
   * @param {(argument: any) => unknown} run
   */
  addAction(name, run) {
    this.add(name, async (argument) => {
      const key = JSON.stringify([name, argument]);
      if (this.#running.has(key) || Date.now() - this.#clickedAt < DOUBLE_CLICK_MS) return;
      this.#clickedAt = Date.now();
      this.#running.add(key);
      await reporting(() => run(argument));
      await this.#afterChange().finally(() => this.#running.delete(key));
    });
  }

  dispose() {
    vscode.Disposable.from(...this.#registered).dispose();
  }
}
