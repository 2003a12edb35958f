-- :EditdHistory, :EditdUndo and :EditdBringBack.
local actions = require("editd.actions")
local connection = require("editd.connection")
local marks = require("editd.marks")
local panel = require("editd.panel")

local PAGE = 100

local M = {
  removals = {}, -- The changes whose removed work is not back, oldest first.
}

local function local_time(utc)
  local year, month, day, hour, min, sec = utc:match("(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)")
  local now = os.time()
  -- os.time takes both for local times, which leaves the span between them right.
  local earlier = os.time({ year = year, month = month, day = day, hour = hour, min = min, sec = sec, isdst = false })
  return os.date("%m-%d %H:%M:%S", now + earlier - os.time(os.date("!*t", now)))
end

local function lines_for(result)
  local lines = vim.tbl_map(function(entry)
    local sign = entry.changeId and { "● ", entry.by and marks.color_of(entry.by) or "Comment" }
      or { "◆ ", "Title" }
    local title = { entry.title, entry.undone and "Comment" or not entry.changeId and "Title" or nil }
    local parts = { { local_time(entry.time) .. "  ", "Comment" }, sign, title, { "  " .. entry.summary, "Comment" } }
    return { parts = parts, key = entry.point, data = entry }
  end, result.entries)
  if result.hasMore then
    table.insert(lines, { parts = { { "Show more", "Comment" } }, data = {} })
  end
  return lines[1] and lines or { { parts = { { "No change is on record yet.", "Comment" } } } }
end

local function show_diff(uri, entry)
  connection.ask("editd/change", { uri = uri, changeId = entry.changeId, point = entry.point }, function(change)
    vim.cmd("tabnew")
    vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.split(change.diff, "\r?\n", { trimempty = true }))
    vim.bo.buftype, vim.bo.bufhidden, vim.bo.buflisted, vim.bo.swapfile = "nofile", "wipe", false, false
    vim.bo.filetype, vim.bo.modifiable = "diff", false
    vim.wo[0][0].winbar = ((entry.changeId and "" or "Since ") .. entry.title):gsub("%%", "%%%%") .. "   q close"
    vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = true, nowait = true, desc = "close" })
  end)
end

--- Of the whole workspace, or only of a file or folder.
function M.show(path)
  local params =
    { uri = path and vim.uri_from_fname(vim.fn.fnamemodify(path, ":p")) or connection.root(), limit = PAGE }
  local function open(entry)
    if entry.point then
      return show_diff(params.uri, entry)
    end
    params.limit = params.limit + PAGE
    panel.refresh()
  end
  local function undo(entry)
    if not entry.changeId then
      return vim.notify("editd: this is no change. To go back to a checkpoint, press r.", vim.log.levels.WARN)
    end
    actions.undo_change(params.uri, entry.changeId)
  end
  local function restore(entry)
    return entry.point and actions.restore(params.uri, entry.point)
  end
  local keys = { { "<CR>", "diff", open }, { "u", "undo", undo }, { "r", "restore to before this", restore } }
  panel.open({ name = "history", method = "editd/timeline", params = params, lines_for = lines_for, keys = keys })
end

function M.undo(change)
  change = change or marks.change_at(vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1)
  if not change then
    return vim.notify("editd: this line is not marked. Choose a change in :EditdHistory.", vim.log.levels.WARN)
  end
  local is_file = vim.bo.buftype == "" and vim.fn.bufname() ~= ""
  actions.undo_change(is_file and vim.uri_from_bufnr(0) or connection.root(), change)
end

function M.show_removals(removals)
  for _, removal in ipairs(removals) do
    local is_known = vim.iter(M.removals):any(function(known)
      return known.changeId == removal.changeId
    end)
    if not is_known then
      vim.notify(("editd: %s :EditdBringBack undoes that."):format(removal.message), vim.log.levels.WARN)
    end
    removal.is_dismissed = vim.iter(M.removals):any(function(known)
      return known.changeId == removal.changeId and known.is_dismissed
    end)
  end
  M.removals = removals
  vim.cmd.redrawstatus({ bang = true })
end

--- The latest that the person has not dismissed.
function M.removal()
  return vim.iter(M.removals):rfind(function(removal)
    return not removal.is_dismissed
  end)
end

function M.bring_back(only_dismiss)
  local removal = M.removal()
  if not removal then
    vim.notify("editd: no removed work is waiting. :EditdHistory has all changes.")
  elseif only_dismiss then
    removal.is_dismissed = true
    vim.cmd.redrawstatus({ bang = true })
  else
    actions.bring_back(removal.changeId)
  end
end

return M
