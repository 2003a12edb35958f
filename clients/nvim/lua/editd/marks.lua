-- Shows who changed which lines, and the daemon's warnings.
local mirror = require("editd.mirror")

local M = {}

local authors = vim.api.nvim_create_namespace("editd.authors")
local warnings = vim.api.nvim_create_namespace("editd.warnings")

---@type table<integer, table<integer, string>> For each buffer, the change of each extmark.
local changes = {}

-- The agents' colours, which are given out in turn. They are links, so that they suit any colour scheme.
local COLORS = { "EditdSign", "DiagnosticWarn", "DiagnosticOk", "DiagnosticError", "DiagnosticHint", "Constant" }
local colors, given = {}, 0

function M.color_of(agent)
  if not colors[agent] then
    colors[agent], given = "EditdAgent" .. given % #COLORS + 1, given + 1
  end
  return colors[agent]
end

function M.setup()
  for number, link in ipairs(COLORS) do
    vim.api.nvim_set_hl(0, "EditdAgent" .. number, { default = true, link = link })
  end
  vim.api.nvim_set_hl(0, "EditdSign", { default = true, link = "DiagnosticInfo" })
  vim.api.nvim_set_hl(0, "EditdAuthor", { default = true, link = "Comment" })
  vim.diagnostic.config({ virtual_text = true, underline = false, update_in_insert = true }, warnings)
end

function M.show_authors(params)
  local buf, state = mirror.find(params.uri)
  mirror.flush(buf)
  if not buf or state.version ~= params.version then
    return -- The daemon sends them again for the newer text.
  end
  vim.api.nvim_buf_clear_namespace(buf, authors, 0, -1)
  changes[buf] = {}
  local last_line = vim.api.nvim_buf_line_count(buf) - 1
  for _, mark in ipairs(params.marks) do
    local id = vim.api.nvim_buf_set_extmark(buf, authors, math.min(mark.firstLine, last_line), 0, {
      end_row = math.min(mark.lastLine, last_line),
      sign_text = "▎",
      sign_hl_group = M.color_of(mark.by),
      virt_text = { { " " .. mark.by, "EditdAuthor" } },
      hl_mode = "combine",
      priority = 5, -- Below the signs of diagnostics.
    })
    changes[buf][id] = mark.changeId
  end
end

function M.show_warnings(params)
  local buf = mirror.find(params.uri)
  if buf then
    local shown = vim.tbl_map(function(warning)
      return { lnum = 0, col = 0, severity = warning.severity, message = warning.message, source = "editd" }
    end, params.diagnostics)
    vim.diagnostic.set(warnings, buf, shown)
  end
end

--- The change that marks a line, counted from 0.
function M.change_at(buf, line)
  local found = vim.api.nvim_buf_get_extmarks(buf, authors, { line, 0 }, { line, -1 }, { overlap = true })
  return found[1] and changes[buf][found[#found][1]]
end

function M.clear(buf)
  changes[buf] = nil
  vim.api.nvim_buf_clear_namespace(buf, authors, 0, -1)
  vim.diagnostic.reset(warnings, buf)
end

return M
