-- The plugin's entry point: it joins Neovim's events and the daemon's messages to the other modules.
local actions = require("editd.actions")
local overview = require("editd.agents")
local connection = require("editd.connection")
local edits = require("editd.edits")
local history = require("editd.history")
local marks = require("editd.marks")
local mirror = require("editd.mirror")
local panel = require("editd.panel")
local review = require("editd.review")
local stamp = require("editd.stamp")

local M = {}

local agents = {}

local function set_agents(names)
  agents = names
  vim.cmd.redrawstatus({ bang = true })
end

local function refresh()
  review.refresh()
  panel.refresh()
end

local handlers = {
  ["editd/ping"] = vim.empty_dict,
  ["editd/reviewChanged"] = refresh,
  ["editd/removals"] = function(params)
    history.show_removals(params.removals)
  end,
  ["editd/edit"] = edits.edit,
  ["editd/reload"] = edits.reload,
  ["editd/accept"] = edits.accept,
  ["editd/marks"] = marks.show_authors,
  ["textDocument/publishDiagnostics"] = marks.show_warnings,
  ["editd/agents"] = function(params)
    set_agents(params.agents)
  end,
  ["window/showMessage"] = function(params)
    vim.notify(params.message, vim.log.levels.WARN)
  end,
}

local function on_ready()
  vim.iter(vim.api.nvim_list_bufs()):each(mirror.open)
  refresh()
  set_agents({})
end

local function on_lost()
  vim.iter(mirror.buffers()):each(marks.clear)
  mirror.forget_all()
  history.show_removals({})
  panel.refresh()
  set_agents({})
end

local function follow_buffers()
  local group = vim.api.nvim_create_augroup("editd", {})
  local function on(events, pattern, callback)
    vim.api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = callback })
  end
  on({ "BufReadPre", "BufNewFile" }, "*", function(event)
    stamp.note(event.buf)
  end)
  on({ "BufReadPost", "BufNewFile", "BufFilePost", "BufEnter" }, "*", function(event)
    -- Later, because a buffer counts as modified while it is being read.
    vim.schedule(function()
      mirror.open(event.buf)
    end)
  end)
  on("BufWritePost", "*", function(event)
    if event.match == vim.api.nvim_buf_get_name(event.buf) then
      stamp.note(event.buf)
      mirror.open(event.buf)
      mirror.saved(event.buf)
    end
  end)
  local flush_all = vim.schedule_wrap(function()
    vim.iter(mirror.buffers()):each(mirror.flush)
  end)
  on("OptionSet", { "modified", "fileformat", "endofline", "buftype" }, function()
    flush_all()
  end)
end

local function describe()
  if not connection.rpc then
    return "editd is off. " .. (connection.problem or ":EditdStart starts its daemon.")
  end
  local who = #agents > 0 and table.concat(agents, ", ") or "none"
  return ("editd %s: connected. Buffers: %d. Agents: %s."):format(connection.server.version, #mirror.buffers(), who)
end

local function add_commands()
  vim.api.nvim_create_user_command("EditdStatus", function()
    vim.api.nvim_echo({ { describe() } }, false, {})
  end, { desc = "Show editd's connection and agents" })
  vim.api.nvim_create_user_command("EditdStart", function()
    connection.start_daemon(M.options.command or "editd")
  end, { desc = "Start editd's daemon" })
  vim.api.nvim_create_user_command("EditdAgents", overview.show, { desc = "List the agents and their work" })
  vim.api.nvim_create_user_command("EditdHistory", function(command)
    history.show(command.fargs[1])
  end, { nargs = "?", complete = "file", desc = "List the changes and checkpoints" })
  vim.api.nvim_create_user_command("EditdBringBack", function(command)
    history.bring_back(command.bang)
  end, { bang = true, desc = "Bring back the uncommitted work that was removed" })
  vim.api.nvim_create_user_command("EditdUndo", function(command)
    history.undo(command.fargs[1])
  end, { nargs = "?", desc = "Undo the change that marks this line" })
end

local function complete_agent(start)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, agents)
end

local function add_review_commands()
  vim.api.nvim_create_user_command("EditdReview", function(command)
    review.open(command.fargs[1])
  end, { nargs = "?", complete = complete_agent, desc = "Review agents' work since the last commit" })
  local function add(name, action, scope, description)
    vim.api.nvim_create_user_command(name, function()
      action(scope)
    end, { desc = description })
  end
  add("EditdUndoHunk", review.undo, "hunk", "Undo the hunk under review")
  add("EditdUndoFile", review.undo, "file", "Undo the agent's work in the file under review")
  add("EditdUndoAgent", review.undo, "agent", "Undo all the work of the agent under review")
  add("EditdStageFile", review.stage, "file", "Stage the agent's work in the file under review")
  add("EditdStageAgent", review.stage, "agent", "Stage all the work of the agent under review")
  add("EditdUnstageFile", review.unstage, "file", "Unstage the agent's work in the file under review")
  add("EditdUnstageAgent", review.unstage, "agent", "Unstage all the work of the agent under review")
  add("EditdCommit", review.commit, "agent", "Commit the work of the agent under review")
end

--- A few words for 'statusline'.
function M.status()
  if not connection.rpc then
    return "editd: off"
  elseif history.removal() then
    return "editd: work removed"
  end
  return #agents > 1 and ("editd: %d agents"):format(#agents) or agents[1] and "editd: " .. agents[1] or "editd"
end

--- A later call only changes the options.
---@param options? {command?: string|false}
function M.setup(options)
  if vim.fn.has("nvim-0.12") == 0 then
    return vim.notify("editd needs Neovim 0.12 or later.", vim.log.levels.ERROR)
  elseif M.options then
    M.options.command = vim.F.if_nil((options or {}).command, M.options.command)
    return
  end
  M.options = vim.tbl_extend("force", { command = "editd" }, options or {})
  actions.after_change = refresh
  marks.setup()
  follow_buffers()
  add_commands()
  add_review_commands()
  connection.keep({ options = M.options, handlers = handlers, on_ready = on_ready, on_lost = on_lost })
end

return M
