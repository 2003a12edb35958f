-- :EditdReview, and the commands that act on what it shows.
local actions = require("editd.actions")
local connection = require("editd.connection")
local diff = require("editd.diff")
local quickfix = require("editd.quickfix")

local M = {}

local KEYS = "undo: u hunk, U file, X agent    stage: s file, S agent    -: unstage    c: commit    q: close"

local root -- The URI of the folder under review.
local prefix = "" -- Of the agents' names.

local function say(message, level)
  vim.notify("editd: " .. message, level)
end

local function is_open()
  return diff.is_open() and quickfix.is_current()
end

--- A full name wins over the names that start with it.
local function chosen(everywhere)
  local agents = vim.tbl_filter(function(agent)
    return not agent.worktree
  end, everywhere)
  local exact = vim.tbl_filter(function(agent)
    return agent.name == prefix
  end, agents)
  return exact[1] and exact
    or vim.tbl_filter(function(agent)
      return vim.startswith(agent.name, prefix)
    end, agents)
end

--- Keeps the left window on the selected entry, however the person got there.
local function follow(is_outdated)
  local entry = is_open() and connection.rpc and quickfix.selected()
  if entry and entry.bufnr == vim.api.nvim_win_get_buf(diff.window()) then
    diff.show({ uri = root, agent = entry.user_data.agent, paths = { entry.user_data.path } }, is_outdated)
  else
    diff.stop()
  end
end

function M.close()
  vim.api.nvim_create_augroup("editd.review", {})
  local list = vim.fn.getqflist({ qfbufnr = 0 }).qfbufnr
  diff.close()
  if list > 0 and quickfix.is_current() then
    pcall(vim.api.nvim_buf_delete, list, {}) -- With it go its keys.
  end
end

local function select_entry()
  local back = vim.api.nvim_get_current_win()
  vim.api.nvim_set_current_win(diff.window())
  vim.cmd("silent hide cc")
  vim.api.nvim_set_current_win(back)
  follow(true)
end

--- Asks again, and with `is_after_undo` goes on to the next entry.
function M.refresh(is_after_undo)
  if not (is_open() and connection.rpc) then
    return
  end
  connection.ask("editd/review", { uri = root }, function(result)
    if not is_open() then
      return
    elseif quickfix.fill(chosen(result.agents)) == 0 and is_after_undo then
      M.close()
    elseif is_after_undo then
      select_entry()
    else
      follow(true)
    end
  end)
end

--- The hunk at the cursor in the file's window, and elsewhere the list's entry.
local function current_place(scope)
  local place = is_open() and quickfix.place()
  if not place then
    return say("no review is open. Run :EditdReview.", vim.log.levels.WARN)
  elseif vim.api.nvim_get_current_win() ~= diff.window() then
    return place
  elseif quickfix.selected().bufnr ~= vim.api.nvim_get_current_buf() then
    return say("this is not the file under review. Go back with :cc.", vim.log.levels.WARN)
  elseif scope ~= "hunk" then
    return place
  end
  local line, last = vim.fn.line("."), vim.fn.line("$")
  return vim.iter(quickfix.places()):find(function(other)
    local hunk = other.agent == place.agent and other.path == place.path and other.hunk
    return hunk
      and not place.is_move
      and math.min(hunk.line, last) <= line
      and line < hunk.line + math.max(hunk.added, 1)
  end) or say(("put the cursor on a change by %s."):format(place.agent), vim.log.levels.WARN)
end

local function work_at(place, scope)
  return { uri = root, agent = place.agent, paths = scope ~= "agent" and { place.path } or nil }
end

local function hunks_in(place, scope)
  local ids = {}
  for _, other in ipairs(scope == "hunk" and { place } or quickfix.places()) do
    if other.hunk and other.agent == place.agent and (scope == "agent" or other.path == place.path) then
      table.insert(ids, other.hunk.id)
    end
  end
  return ids
end

---@param scope "hunk"|"file"|"agent"
function M.undo(scope)
  local place = current_place(scope)
  return place
    and actions.undo_work(work_at(place, scope), hunks_in(place, scope), function()
      M.refresh(true)
    end)
end

---@param scope "file"|"agent"
function M.stage(scope)
  local place = current_place(scope)
  return place and actions.stage(work_at(place, scope))
end

---@param scope "file"|"agent"
function M.unstage(scope)
  local place = current_place(scope)
  return place and actions.unstage(work_at(place, scope))
end

function M.commit()
  local place = current_place("agent")
  return place and actions.commit(work_at(place, "agent"), place.label)
end

local function open_list(count)
  vim.cmd("botright copen " .. math.min(math.max(count + 1, 4), 10))
  vim.wo[0][0].winbar, vim.wo[0][0].wrap =
    "%{get(w:, 'quickfix_title', '') =~# '^editd' ? '" .. KEYS .. "' : ''}", false
  vim.wo[0][0].number, vim.wo[0][0].relativenumber = false, false
  local function map(key, action, scope, description)
    vim.keymap.set("n", key, function()
      action(scope)
    end, { buffer = true, nowait = true, desc = description })
  end
  map("u", M.undo, "hunk", "Undo this hunk")
  map("U", M.undo, "file", "Undo the agent's work in this file")
  map("X", M.undo, "agent", "Undo all of the agent's work")
  map("s", M.stage, "file", "Stage the agent's work in this file")
  map("S", M.stage, "agent", "Stage all of the agent's work")
  map("-", M.unstage, "file", "Unstage the agent's work in this file")
  map("c", M.commit, "agent", "Commit all of the agent's work")
  map("q", M.close, nil, "Close the review")
end

local function follow_jumps()
  local group = vim.api.nvim_create_augroup("editd.review", {})
  vim.api.nvim_create_autocmd("BufWinLeave", {
    group = group,
    callback = function(event)
      if diff.is_open() and event.buf == vim.api.nvim_win_get_buf(diff.window()) then
        diff.stop()
      end
    end,
  })
  vim.api.nvim_create_autocmd({ "BufEnter", "CursorMoved" }, {
    group = group,
    callback = vim.schedule_wrap(function()
      follow(false)
    end),
  })
end

--- Reviews the agents whose names start with `word`, or all of them.
---@param folder? string The URI of another worktree.
---@param path? string The file to begin with.
function M.open(word, folder, path)
  folder = folder or connection.root()
  connection.ask("editd/review", { uri = folder }, function(result)
    M.close()
    root, prefix = folder, word or ""
    local agents = vim.tbl_filter(function(agent)
      return #agent.files > 0
    end, chosen(result.agents))
    if #result.notes > 0 then
      say(table.concat(result.notes, "\n"), vim.log.levels.WARN)
    end
    if #agents == 0 then
      return say(("no agent%s has uncommitted work here."):format(word and (" named %s…"):format(word) or ""))
    end
    vim.api.nvim_set_current_win(diff.window())
    quickfix.start(vim.trim("editd review " .. prefix))
    open_list(quickfix.fill(agents))
    quickfix.select(path)
    follow_jumps()
    select_entry()
  end)
end

return M
