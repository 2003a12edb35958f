// Gives each agent a colour of its own, which a theme or `workbench.colorCustomizations` can change.
import * as vscode from "vscode";

export const COLORS = Array.from({ length: 8 }, (_, index) => new vscode.ThemeColor(`editd.agent${index + 1}`));

/** @type {Map<string, vscode.ThemeColor>} The agent that was shown longest ago comes first. */
const given = new Map();

/**
 * Once all the colours are given out, a new agent takes over that of the agent that was shown longest ago.
 * @param {string} name
 */
export function colorOf(name) {
  let color = given.get(name) ?? COLORS[given.size];
  if (!color) {
    const [oldest, itsColor] = /** @type {[string, vscode.ThemeColor]} */ (given.entries().next().value);
    given.delete(oldest);
    color = itsColor;
  }
  given.delete(name);
  given.set(name, color);
  return color;
}
