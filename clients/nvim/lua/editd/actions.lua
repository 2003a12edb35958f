-- All that changes files, git's index or the record. The daemon says what was done, and this shows it.
local connection = require("editd.connection")

local M = {
  after_change = function() end, -- Renews whatever is shown.
}

local is_busy = false

local function say(message, level)
  vim.notify("editd: " .. message, level)
end

local function confirm(question, message, choices)
  return vim.fn.confirm(question .. "\n" .. message, choices .. "\n&Cancel", 0)
end

--- A key that is pressed again before the answer does nothing, or it would meet whatever has moved under the cursor.
local function ask(method, params, on_result)
  if not is_busy then
    is_busy = connection.ask(method, params, on_result, function()
      is_busy = false
    end)
  end
end

local function act(method, params, on_done)
  ask(method, params, function(result)
    say(result.message .. (result.change_id and (" To take that back: :EditdUndo " .. result.change_id) or ""))
    M.after_change()
    return on_done and on_done()
  end)
end

---@class editd.Work
---@field uri string The worktree.
---@field agent string
---@field paths? string[]

--- It names the hunks that were listed, so work that the person has not seen is never undone.
---@param work editd.Work
---@param hunks string[]
function M.undo_work(work, hunks, on_done)
  local question = ("Undo %d change%s by %s?"):format(#hunks, #hunks == 1 and "" or "s", work.agent)
  if #hunks == 0 then
    say("this work cannot be undone alone. Use :EditdHistory.", vim.log.levels.WARN)
  elseif work.paths or confirm(question, "Everyone else's work stays.", "&Undo") == 1 then
    act("editd/undoHunks", vim.tbl_extend("error", work, { hunks = hunks }), on_done)
  end
end

function M.stage(work)
  act("editd/stage", work)
end

function M.unstage(work)
  act("editd/unstage", work)
end

local function on_committed(done)
  local is_json, result = pcall(vim.json.decode, done.stdout, { luanil = { object = true } })
  if done.code ~= 0 or not is_json then
    return say(is_json and result.message or vim.trim(done.stderr), vim.log.levels.ERROR)
  end
  local where = ("%s on %s"):format(result.commit:sub(1, 8), result.branch or "a detached HEAD")
  say(vim.trim(("Committed the work of %s as %s. %s"):format(result.client, where, result.warning or "")))
  M.after_change()
end

--- The daemon runs none of a repository's programs, so the command does this, with git's hooks.
function M.commit(work, label)
  local command = require("editd").options.command or "editd"
  if vim.fn.executable(command) == 0 then
    return say(command .. " is not on PATH. Pass its path to setup() as `command`.", vim.log.levels.ERROR)
  end
  ask("editd/planCommit", { uri = work.uri, agent = work.agent }, function(plan)
    vim.ui.input({ prompt = plan.message .. " Message: ", default = label }, function(message)
      if message and vim.trim(message) ~= "" then
        local words = { command, "commit", "--json", "--client=" .. work.agent, "--message=" .. message }
        vim.system(words, { cwd = vim.uri_to_fname(work.uri) }, vim.schedule_wrap(on_committed))
      end
    end)
  end)
end

---@param names string[] Those to choose from.
function M.assign(work, change_ids, names)
  if #change_ids == 0 then
    return say("only what other programs have changed, and is on record, can be assigned.", vim.log.levels.WARN)
  end
  vim.ui.select(names, { prompt = "Whose are these changes?" }, function(name)
    return name and act("editd/assign", { uri = work.uri, agent = name, paths = work.paths, changeIds = change_ids })
  end)
end

--- Asks first if the change has several files. Where `uri` is one of them, the person may choose that one alone.
function M.undo_change(uri, change_id)
  ask("editd/change", { uri = uri, changeId = change_id }, function(change)
    local choices = change.hasFile and "&All files\n&Only this file" or "&Undo"
    local choice = change.question and confirm(change.question, change.message, choices) or 1
    local is_only_file = choice == 2 and change.hasFile == true
    if choice == 1 or is_only_file then
      act("editd/undo", { uri = uri, changeId = change_id, onlyFile = is_only_file })
    end
  end)
end

function M.restore(uri, point)
  ask("editd/restore", { uri = uri, point = point, dryRun = true }, function(plan)
    if not plan.question then
      say(plan.message)
    elseif confirm(plan.question, plan.message, "&Restore") == 1 then
      act("editd/restore", { uri = uri, point = point })
    end
  end)
end

function M.bring_back(change_id)
  act("editd/bringBack", { changeId = change_id })
end

return M
