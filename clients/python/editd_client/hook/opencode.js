// editd's plugin for opencode. `editd setup opencode` wrote this file, and will replace it.
// It hands events to `editd hook opencode`. If that command fails in any way, opencode goes on as usual.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const COMMAND = "editd hook opencode";
const TIMEOUT_MS = 10_000;
const TOLD_BEFORE = /^(edit|write|apply_patch|bash|editd_.*)$/;
const TOLD_AFTER = /^(edit|write|apply_patch|bash|read)$/;

function run(payload) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS });
    const chunks = [];
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.on("close", () => resolve(Buffer.concat(chunks).toString()));
    child.on("error", () => resolve(""));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
}

export const Editd = async ({ client, directory }) => {
  const sessions = new Map();
  const compactions = new Map();

  // A sub-agent has a session of its own, below that of the agent which started it.
  async function describe(id) {
    if (!sessions.has(id)) {
      const info = (await client.session.get({ path: { id } })).data;
      const top = info?.parentID && (await describe(info.parentID)).session_id;
      sessions.set(id, { session_id: top || id, agent_id: top ? id : null, cwd: info?.directory ?? directory });
    }
    return sessions.get(id);
  }

  async function send(name, session, more) {
    try {
      const payload = { hook_event_name: name, ...(await describe(session)), ...more };
      return JSON.parse(await run(payload)).hookSpecificOutput ?? {};
    } catch {
      return {};
    }
  }

  // opencode does not wait for the handlers of events, so the session's next call waits here instead.
  async function tell(name, session, more = {}) {
    await compactions.get(session);
    return send(name, session, more);
  }

  function noteCompaction(session) {
    if (compactions.has(session)) return;
    const sent = send("session.compacted", session).then(() => compactions.delete(session));
    compactions.set(session, sent);
  }

  const call = ({ tool, callID }, args) => ({ tool_name: tool, tool_use_id: callID, tool_input: args });

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.find((part) => part.type === "text" && !part.synthetic)?.text;
      const files = parts.filter((part) => part.url?.startsWith("file:///")).map((part) => fileURLToPath(part.url));
      const files_text = parts.flatMap((part) => (part.synthetic && part.text) || []).join("\n");
      const said = await tell("chat.message", sessionID, { prompt, prompt_id: message.id, files, files_text });
      if (said.additionalContext) {
        const ids = { id: `prt_${message.id.slice(4)}editd`, messageID: message.id, sessionID };
        parts.push({ ...ids, type: "text", text: said.additionalContext, synthetic: true });
      }
    },

    "tool.execute.before": async (input, { args }) => {
      if (!TOLD_BEFORE.test(input.tool)) return;
      const said = await tell("tool.execute.before", input.sessionID, call(input, args));
      if (said.permissionDecision === "deny") throw new Error(said.permissionDecisionReason);
    },

    "tool.execute.after": async (input, result) => {
      if (!TOLD_AFTER.test(input.tool)) return;
      const said = await tell("tool.execute.after", input.sessionID, { ...call(input, input.args), tool_response: result });
      if (said.additionalContext) result.output += `\n\n${said.additionalContext}`;
    },

    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" ? properties.part : null;
      if (part?.state?.status === "error" && TOLD_AFTER.test(part.tool)) {
        await tell("tool.error", part.sessionID, call(part, part.state.input));
      } else if (type === "session.compacted" || type === "message.removed" || part?.state?.time?.compacted) {
        noteCompaction((part ?? properties).sessionID); // The others are a rewind, and old output that is dropped.
      } else if (type === "session.updated" && sessions.has(properties.info.id)) {
        sessions.get(properties.info.id).cwd = properties.info.directory ?? directory;
      } else if (type === "session.idle") {
        await tell(type, properties.sessionID);
      } else if (type === "session.deleted" && sessions.has(properties.info.id)) {
        await tell(type, properties.info.id);
        sessions.delete(properties.info.id);
      }
    },
  };
};
