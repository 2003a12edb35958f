// editd's plugin for opencode. `editd setup opencode` wrote this file, and will replace it.
// It hands events to `editd hook opencode`. If that command fails in any way, opencode goes on as usual.
import { spawn } from "node:child_process";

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
  const topSessions = new Map();

  // A sub-agent has a session of its own, below that of the agent which started it.
  async function topOf(id) {
    if (!topSessions.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      topSessions.set(id, parent ? await topOf(parent) : id);
    }
    return topSessions.get(id);
  }

  async function tell(name, session, more = {}) {
    try {
      const top = await topOf(session);
      const who = { session_id: top, agent_id: top === session ? null : session };
      return JSON.parse(await run({ hook_event_name: name, cwd: directory, ...who, ...more })).hookSpecificOutput ?? {};
    } catch {
      return {};
    }
  }

  const call = ({ tool, callID }, args) => ({ tool_name: tool, tool_use_id: callID, tool_input: args });

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.find((part) => part.type === "text" && !part.synthetic)?.text;
      await tell("chat.message", sessionID, { prompt, prompt_id: message.id });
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
      } else if (type === "session.idle") {
        await tell(type, properties.sessionID);
      } else if (type === "session.deleted" && topSessions.has(properties.info.id)) {
        await tell(type, properties.info.id);
        topSessions.delete(properties.info.id);
      }
    },
  };
};
