-- The review's quickfix list: one entry for each hunk, and one for each place where work is entangled.
local M = {}

---@class editd.Place An entry's `user_data`.
---@field agent string
---@field title string The agent's name, for a person.
---@field label? string
---@field path string
---@field is_move boolean
---@field hunk? {id: string, line: integer, added: integer, removed: integer, whole: boolean}

local id -- Of the list. Neovim keeps several, and the person may be looking at another.

local function entries_of(agent, file)
  local entries = {}
  local function add(line, text, hunk)
    local place = { agent = agent.name, title = agent.title, label = agent.label, path = file.path, hunk = hunk }
    place.is_move = file.status == "moved"
    table.insert(entries, { filename = vim.uri_to_fname(file.uri), lnum = line, text = text, user_data = place })
  end
  for _, hunk in ipairs(file.hunks) do
    local size, staged = ("+%d -%d"):format(hunk.added, hunk.removed), file.staged == "all" and "(staged) " or ""
    add(hunk.line, hunk.whole and file.summary or ("%-8s %s%s"):format(size, staged, hunk.preview), hunk)
  end
  for _, tangle in ipairs(file.entangled) do
    add(tangle.line, "entangled with " .. tangle.with)
  end
  return entries
end

local function entries()
  return vim.fn.getqflist({ id = id, items = 0 }).items
end

--- Lines up the columns, and keeps Neovim's `file|line|text` form, by which they are coloured.
local function lines_for(range)
  local all, path_width, agent_width = vim.fn.getqflist({ id = range.id, items = 0 }).items, 0, 0
  for _, entry in ipairs(all) do
    path_width = math.max(path_width, vim.fn.strdisplaywidth(entry.user_data.path))
    agent_width = math.max(agent_width, vim.fn.strdisplaywidth(entry.user_data.title))
  end
  return vim.tbl_map(function(entry)
    local place = entry.user_data
    return vim.fn.printf(
      "%-*S |%4d| %-*S  %s",
      path_width,
      place.path,
      entry.lnum,
      agent_width,
      place.title,
      entry.text
    )
  end, vim.list_slice(all, range.start_idx, range.end_idx))
end

function M.is_current()
  return id ~= nil and vim.fn.getqflist({ id = 0 }).id == id
end

--- The selected entry's number, or in the list's window that of the entry under the cursor.
local function position()
  return vim.bo.buftype == "quickfix" and vim.fn.line(".") or vim.fn.getqflist({ id = id, idx = 0 }).idx
end

---@return editd.Place?
function M.place()
  local entry = entries()[position()]
  return entry and entry.user_data
end

---@return editd.Place[]
function M.places()
  return vim.tbl_map(function(entry)
    return entry.user_data
  end, entries())
end

--- The selected entry, with its buffer's number.
function M.selected()
  return entries()[vim.fn.getqflist({ id = id, idx = 0 }).idx]
end

--- Selects the first entry of that file.
function M.select(path)
  for number, entry in ipairs(entries()) do
    if entry.user_data.path == path then
      vim.fn.setqflist({}, "a", { id = id, idx = number })
      return vim.fn.cursor(number, 1)
    end
  end
end

function M.start(title)
  vim.fn.setqflist({}, " ", { title = title, quickfixtextfunc = lines_for })
  id = vim.fn.getqflist({ id = 0 }).id
end

--- The same hunk stays under the cursor, so that a refresh cannot turn a key press on another.
function M.fill(agents)
  local items, was, index = {}, M.place(), position()
  for _, agent in ipairs(agents) do
    for _, file in ipairs(agent.files) do
      vim.list_extend(items, entries_of(agent, file))
    end
  end
  for number, item in ipairs(items) do
    local place = item.user_data
    if was and was.hunk and place.hunk and place.hunk.id == was.hunk.id and place.agent == was.agent then
      index = number
    end
  end
  vim.fn.setqflist({}, "r", { id = id, items = items, idx = math.max(1, math.min(index, #items)) })
  return #items
end

return M
