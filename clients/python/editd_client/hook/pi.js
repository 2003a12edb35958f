// editd's plugin for pi. `editd setup pi` wrote this file, and will replace it.
// It hands events to `editd hook pi`. If that command fails in any way, pi goes on as usual.
import { spawn } from "node:child_process";

const COMMAND = "editd hook pi";
const TIMEOUT_MS = 10_000;
const TOLD_BEFORE = /^(edit|write|bash|mcp__editd__.*)$/;
const TOLD_AFTER = /^(edit|write|bash|read)$/;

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

async function tell(name, context, more = {}) {
  try {
    const payload = { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd };
    return JSON.parse(await run({ ...payload, ...more })).hookSpecificOutput ?? {};
  } catch {
    return {};
  }
}

const call = ({ toolName, toolCallId, parentToolCallId, input }) => ({
  tool_name: toolName,
  tool_use_id: toolCallId,
  tool_input: input,
  is_scripted: Boolean(parentToolCallId),
});

export default function (pi) {
  for (const name of ["session_start", "session_compact", "session_tree", "agent_settled", "session_shutdown"]) {
    pi.on(name, async (_, context) => void (await tell(name, context)));
  }

  pi.on("before_agent_start", async ({ prompt }, context) => {
    if (prompt === undefined) return;
    const content = (await tell("before_agent_start", context, { prompt })).additionalContext;
    if (content) return { message: { customType: "editd", content, display: true } };
  });

  pi.on("tool_call", async (event, context) => {
    if (!TOLD_BEFORE.test(event.toolName)) return;
    const said = await tell("tool_call", context, call(event));
    if (said.permissionDecision === "deny") return { block: true, reason: said.permissionDecisionReason };
  });

  pi.on("tool_result", async (event, context) => {
    if (!TOLD_AFTER.test(event.toolName)) return;
    const { content, structuredContent, isError } = event;
    const tool_response = content.flatMap((part) => part.text ?? []).join("\n");
    const said = await tell(isError ? "tool_error" : "tool_result", context, { ...call(event), tool_response });
    const text = said.additionalContext;
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
}
