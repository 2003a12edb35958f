-- The review's two windows in diff mode: a file without one agent's work on the left, and the file itself on the right.
local connection = require("editd.connection")

local M = {}

local left, right -- The windows.
local shown -- The parameters of the request whose answer is on the left.

local function escaped(text)
  return (text:gsub("%%", "%%%%"))
end

function M.is_open()
  return right ~= nil and vim.api.nvim_win_is_valid(right)
end

--- The window with the file itself. The first call opens a tab page for it.
function M.window()
  if not M.is_open() then
    vim.cmd("tab split")
    right, left, shown = vim.api.nvim_get_current_win(), nil, nil
  end
  return right
end

--- Ends diff mode. A buffer that has left its window would otherwise stay in the comparison.
function M.stop()
  if shown and M.is_open() then
    vim.fn.win_execute(right, "diffoff!")
  end
  shown = nil
end

local function left_buffer()
  if not (left and vim.api.nvim_win_is_valid(left)) then
    local buf = vim.api.nvim_create_buf(false, true)
    vim.bo[buf].bufhidden = "wipe"
    vim.api.nvim_buf_set_name(buf, "editd://before/" .. buf)
    left = vim.api.nvim_open_win(buf, false, { split = "left", win = right })
    vim.wo[left].winfixbuf = true
  end
  return vim.api.nvim_win_get_buf(left)
end

local function fill(work, text)
  local buf, filetype = left_buffer(), vim.bo[vim.api.nvim_win_get_buf(right)].filetype
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(text:gsub("\r?\n$", ""), "\r?\n"))
  vim.bo[buf].modifiable, vim.bo[buf].filetype = false, filetype
  vim.wo[left].statusline = escaped(("%s without %s"):format(work.paths[1], work.agent))
  vim.fn.win_execute(left, "diffthis")
  vim.fn.win_execute(right, { "diffthis", "diffupdate", "syncbind" })
end

--- Compares the file in the right window with what it would be without an agent's work.
---@param work {uri: string, agent: string, paths: string[]}
function M.show(work, is_outdated)
  if not vim.deep_equal(work, shown) then
    M.stop()
  elseif not is_outdated then
    return
  end
  shown = work
  connection.rpc:request("editd/before", work, function(problem, result)
    if shown == work and M.is_open() then
      fill(work, problem or result.text)
    end
  end)
end

--- Closes the tab page, which leaves modified buffers loaded.
function M.close()
  M.stop()
  if left and vim.api.nvim_win_is_valid(left) then
    pcall(vim.api.nvim_win_close, left, true) -- It fails for the last window.
  end
  if M.is_open() and vim.fn.tabpagenr("$") > 1 then
    vim.cmd("hide tabclose " .. vim.fn.win_id2tabwin(right)[1])
  end
  left, right = nil, nil
end

return M
