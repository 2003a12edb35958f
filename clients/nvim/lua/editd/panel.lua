-- A window at the bottom that lists what the daemon says, with a key for each action on the line under the cursor.
local connection = require("editd.connection")

local M = {}

local colors = vim.api.nvim_create_namespace("editd.panel")

---@class editd.Line
---@field parts string[][] Each is a text, and perhaps its highlight group.
---@field key? string Stays the same while other lines come and go.
---@field data? table What an action gets.

---@class editd.Panel
---@field name string
---@field method string The request that fills it.
---@field params table
---@field lines_for fun(result: table): editd.Line[]
---@field keys {[1]: string, [2]: string, [3]: fun(data: table?)}[] Each with its description and its action.

---@type table<integer, editd.Panel|{lines: editd.Line[]}> By buffer.
local panels = {}

--- The cursor stays with its entry, so that a refresh cannot turn a key press on another.
local function fill(buf, lines)
  local win, panel = vim.fn.bufwinid(buf), panels[buf]
  local was = win > 0 and panel.lines[vim.fn.line(".", win)]
  if win > 0 and #panel.lines == 0 then
    vim.api.nvim_win_set_height(win, math.min(math.max(#lines + 2, 8), math.floor(vim.o.lines * 0.4)))
  end
  panel.lines = lines
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, {})
  for row, line in ipairs(lines) do
    local texts = vim.tbl_map(function(part)
      return (part[1]:gsub("%c", " "))
    end, line.parts)
    vim.api.nvim_buf_set_lines(buf, row - 1, row, false, { table.concat(texts) })
    local column = 0
    for index, part in ipairs(line.parts) do
      local extent = { end_col = column + #texts[index], hl_group = part[2], invalidate = true, undo_restore = false }
      vim.api.nvim_buf_set_extmark(buf, colors, row - 1, column, extent)
      column = extent.end_col
    end
    if was and was.key and was.key == line.key then
      vim.api.nvim_win_set_cursor(win, { row, 0 })
    end
  end
  vim.bo[buf].modifiable = false
end

local function load(buf)
  local panel = panels[buf]
  if not connection.rpc then
    return fill(buf, { { parts = { { "editd is off. :EditdStart starts its daemon.", "WarningMsg" } } } })
  end
  connection.rpc:request(panel.method, panel.params, function(problem, result)
    if panels[buf] then
      local lines = problem and {} or panel.lines_for(result)
      for _, note in ipairs(problem and { problem } or result.notes) do
        table.insert(lines, { parts = { { note, "WarningMsg" } } })
      end
      vim.api.nvim_buf_clear_namespace(buf, colors, 0, -1)
      fill(buf, lines)
    end
  end)
end

function M.refresh()
  vim.iter(vim.tbl_keys(panels)):each(load)
end

--- It takes the place of an earlier one of that name.
---@param panel editd.Panel
function M.open(panel)
  for buf, other in pairs(panels) do
    if other.name == panel.name then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
  vim.cmd("botright 8new")
  local buf, hints = vim.api.nvim_get_current_buf(), {}
  panels[buf] = vim.tbl_extend("keep", { lines = {} }, panel)
  vim.api.nvim_buf_attach(buf, false, {
    on_detach = function()
      panels[buf] = nil
    end,
  })
  local options, window = vim.bo[buf], vim.wo[0][0]
  options.buftype, options.bufhidden, options.buflisted, options.swapfile = "nofile", "wipe", false, false
  options.undolevels, options.modifiable = -1, false
  vim.api.nvim_buf_set_name(buf, "editd://" .. panel.name)
  for _, key in ipairs(panel.keys) do
    table.insert(hints, ("%s %s"):format(key[1]:gsub("<CR>", "Enter"), key[2]))
    vim.keymap.set("n", key[1], function()
      local line = panels[buf].lines[vim.fn.line(".")]
      return line and line.data and key[3](line.data)
    end, { buffer = buf, nowait = true, desc = key[2] })
  end
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buf, nowait = true, desc = "close" })
  window.winbar = table.concat(hints, "   ") .. "   q close"
  window.winfixheight = true
  window.wrap, window.number, window.relativenumber, window.cursorline = false, false, false, true
  load(buf)
end

return M
