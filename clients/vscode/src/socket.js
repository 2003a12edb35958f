// Where the daemon listens.
import { existsSync, lstatSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";

const uid = process.getuid?.();

export function socketPath() {
  const { EDITD_SOCKET: chosen, XDG_RUNTIME_DIR: runtime } = process.env;
  if (chosen) return resolve(chosen);
  if (runtime && isAbsolute(runtime)) return join(runtime, "editd/editd.sock");
  const usual = `/run/user/${uid}`;
  return existsSync(usual) ? join(usual, "editd/editd.sock") : `/tmp/editd-${uid}/editd.sock`;
}

/**
 * Why `path` must not be used. Whoever controls its folder would be sent every document.
 * @param {string} path
 */
export function socketProblem(path) {
  const folder = dirname(path);
  if (!existsSync(folder)) return undefined;
  const found = lstatSync(folder);
  if (found.isDirectory() && found.uid === uid && (found.mode & 0o077) === 0) return undefined;
  return `${folder} is not a private folder of yours. Give it mode 700, or set EDITD_SOCKET.`;
}
