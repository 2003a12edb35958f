// JSON-RPC over a socket, framed as LSP frames it.
//
// The extension has no dependencies and no build step, so that `editd setup vscode` can pack it without Node.js.
/** @import { Socket } from "node:net" */
/** @typedef {Record<string, (params: any) => unknown>} Handlers */
/** @typedef {{id?: number | string, method?: string, params?: unknown, result?: unknown, error?: Error}} Message */

const METHOD_NOT_FOUND = -32601;
const REQUEST_FAILED = -32803;
const HEADER_END = "\r\n\r\n";

export class Rpc {
  /** @type {Handlers} What to do with each of the daemon's requests and notifications. */
  handlers = {};
  maxMessageBytes = Number.POSITIVE_INFINITY;
  #socket;
  #lastId = 0;
  /** @type {Map<unknown, (response: Message) => void>} */
  #waiting = new Map();
  /** @type {Buffer[]} */
  #chunks = [];
  #missingBytes = 0;

  /** @param {Socket} socket */
  constructor(socket) {
    this.#socket = socket;
    socket.on("data", (chunk) => this.#take(chunk));
    socket.once("close", () => {
      const error = new Error("The daemon went away before it answered. Try again once it runs.");
      for (const respond of this.#waiting.values()) respond({ error });
    });
  }

  /**
   * Returns false for a message so large that the daemon would hang up on it.
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    return this.#send({ method, params });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  async request(method, params) {
    const id = ++this.#lastId;
    if (!this.#send({ id, method, params })) throw new Error("The request is too large. Choose fewer files.");
    /** @type {Message} */
    const { result, error } = await new Promise((respond) => this.#waiting.set(id, respond));
    this.#waiting.delete(id);
    if (error) throw new Error(error.message);
    return result;
  }

  /** @param {object} message */
  #send(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const size = Buffer.byteLength(body);
    if (size > this.maxMessageBytes) return false;
    if (this.#socket.writable) this.#socket.write(`Content-Length: ${size}${HEADER_END}${body}`);
    return true;
  }

  /** @param {Buffer} chunk */
  #take(chunk) {
    this.#chunks.push(chunk);
    this.#missingBytes -= chunk.length;
    while (this.#missingBytes <= 0) {
      const data = this.#chunks.length > 1 ? Buffer.concat(this.#chunks) : (this.#chunks[0] ?? chunk);
      const gap = data.indexOf(HEADER_END);
      const start = gap + HEADER_END.length;
      const end = gap < 0 ? data.length + 1 : start + Number(/\d+/.exec(data.toString("ascii", 0, gap)));
      this.#missingBytes = end - data.length;
      this.#chunks = [this.#missingBytes > 0 ? data : data.subarray(end)];
      if (this.#missingBytes <= 0) void this.#receive(JSON.parse(data.toString("utf8", start, end)));
    }
  }

  /** @param {Message} message */
  async #receive(message) {
    const { id, method, params } = message;
    if (method === undefined) return this.#waiting.get(id)?.(message);
    const handler = this.handlers[method];
    if (id === undefined) return handler?.(params);
    if (!handler) return this.#send({ id, error: { code: METHOD_NOT_FOUND, message: "Update the editd extension." } });
    try {
      return this.#send({ id, result: await handler(params) });
    } catch (error) {
      return this.#send({ id, error: { code: REQUEST_FAILED, message: String(error) } });
    }
  }
}
