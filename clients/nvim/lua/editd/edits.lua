-- Takes other people's changes into buffers. Each handler checks and changes in one tick, so no key falls in between.
local mirror = require("editd.mirror")
local stamp = require("editd.stamp")
local text = require("editd.text")

local M = {}

local function in_time(deadline)
  local seconds, microseconds = vim.uv.gettimeofday()
  return seconds * 1000 + microseconds / 1000 < deadline
end

--- Setting 'undolevels' ends the undo step that is open.
local function end_undo_step(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

local function has_expected_text(buf, state, params)
  mirror.flush(buf)
  if state.version ~= params.version then
    return false
  elseif vim.fn.sha256(text.whole(buf)) == params.digest then
    return true
  end
  mirror.distrust(buf)
  mirror.flush(buf)
  return false
end

--- Whether the person has typed only on other lines since the edit was planned.
local function stands_on(buf, footing)
  local breaks = vim.api.nvim_buf_line_count(buf) - (vim.bo[buf].endofline and 0 or 1)
  if not (footing and vim.bo[buf].modified and breaks == footing.breaks) then
    return false
  end
  return vim.iter(footing.lines):all(function(old)
    return (vim.api.nvim_buf_get_lines(buf, old.line, old.line + 1, false)[1] or "") == old.text
  end)
end

local function fits(buf, state, params)
  mirror.flush(buf)
  if state.version ~= params.version then
    return stands_on(buf, params.footing)
  end
  return has_expected_text(buf, state, params)
end

local function apply(buf, edits)
  end_undo_step(buf)
  text.apply(buf, edits)
  end_undo_step(buf)
end

function M.edit(params)
  local buf, state = mirror.find(params.uri)
  if not (buf and fits(buf, state, params) and in_time(params.deadline)) then
    return { applied = false }
  end
  apply(buf, params.edits)
  mirror.flush(buf)
  return { applied = true }
end

local function reread(buf)
  vim.api.nvim_buf_call(buf, function()
    local view = vim.fn.winsaveview()
    vim.cmd("silent keepalt keepjumps edit")
    vim.fn.winrestview(view)
  end)
end

--- Edits keep cursors, marks and folds with their text, where reading the file again keeps only line numbers.
local function reload_by_edits(buf, state, params)
  if not (params.edits and vim.bo[buf].modifiable and has_expected_text(buf, state, params) and stamp.renew(buf)) then
    return false
  end
  local readonly = vim.bo[buf].readonly
  vim.bo[buf].readonly = false -- Or the edit would bring warning W10, and a pause.
  local applied = pcall(apply, buf, params.edits)
  vim.bo[buf].readonly, vim.bo[buf].modified = readonly, false
  if applied then
    mirror.reloaded(buf)
  end
  return applied
end

function M.reload(params)
  local buf, state = mirror.find(params.uri)
  if not buf then
    return { applied = false }
  end
  mirror.flush(buf)
  if vim.bo[buf].modified or not stamp.matches(buf, params.fileDigest) then
    return { applied = false }
  end
  if not reload_by_edits(buf, state, params) then
    reread(buf)
  end
  return { applied = true }
end

--- The file has gained a change that the modified buffer has too.
function M.accept(params)
  local buf = mirror.find(params.uri)
  if buf and stamp.matches(buf, params.fileDigest) then
    stamp.renew(buf)
  end
end

return M
