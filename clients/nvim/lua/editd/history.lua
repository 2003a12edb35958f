-- :EditdHistory and :EditdUndo.
local connection = require("editd.connection")
local marks = require("editd.marks")

local M = {}

local function undo(uri, change, on_done)
  connection.ask("editd/undo", { uri = uri, changeId = change }, function()
    vim.notify(("editd: undid change %s."):format(change))
    if on_done then
      on_done()
    end
  end)
end

local function local_time(utc)
  local year, month, day, hour, min, sec = utc:match("(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)")
  local now = os.time()
  -- os.time takes both for local times, which leaves the span between them right.
  local earlier = os.time({ year = year, month = month, day = day, hour = hour, min = min, sec = sec, isdst = false })
  return os.date("%Y-%m-%d %H:%M:%S", now + earlier - os.time(os.date("!*t", now)))
end

local function heading(entry)
  local undone = entry.undone and "  (undone)" or ""
  return ("# %s  %s  %s by %s%s"):format(entry.change_id, local_time(entry.time), entry.method, entry.by, undone)
end

--- The lines that list `entries`, and the change that each line belongs to.
local function listing(entries)
  local lines, owners = {}, {}
  for _, entry in ipairs(entries) do
    table.insert(lines, heading(entry))
    for _, file in ipairs(entry.files) do
      local shown = file.diff or (file.status .. " " .. file.path)
      vim.list_extend(lines, vim.split(shown, "\r?\n", { trimempty = true }))
    end
    table.insert(lines, "")
    for line = #owners + 1, #lines do
      owners[line] = entry.change_id
    end
  end
  return lines, owners
end

local function open_window()
  vim.cmd("botright new")
  local buf = vim.api.nvim_get_current_buf()
  vim.bo[buf].buftype, vim.bo[buf].bufhidden, vim.bo[buf].buflisted = "nofile", "wipe", false
  vim.bo[buf].swapfile, vim.bo[buf].filetype = false, "diff"
  vim.wo[0][0].winbar = "editd history    u: undo this change    q: close"
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buf, desc = "Close the history" })
  return buf
end

local function fill(buf, uri, entries)
  local lines, owners = listing(entries)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  local function refresh()
    connection.ask("editd/history", { uri = uri }, function(result)
      if vim.api.nvim_buf_is_loaded(buf) then
        fill(buf, uri, result.entries)
      end
    end)
  end
  vim.keymap.set("n", "u", function()
    undo(uri, owners[vim.fn.line(".")], refresh)
  end, { buffer = buf, desc = "Undo this change" })
end

function M.show()
  local uri = vim.uri_from_bufnr(0)
  connection.ask("editd/history", { uri = uri }, function(result)
    if #result.entries == 0 then
      return vim.notify("editd: no change to this file is recorded.")
    end
    fill(open_window(), uri, result.entries)
  end)
end

function M.undo(change)
  change = change or marks.change_at(vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1)
  if not change then
    return vim.notify("editd: this line is not marked. Choose a change in :EditdHistory.", vim.log.levels.WARN)
  end
  undo(vim.bo.buftype == "" and vim.fn.bufname() ~= "" and vim.uri_from_bufnr(0) or connection.root(), change)
end

return M
