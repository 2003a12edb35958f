-- :EditdAgents, the overview: each agent with its task and its files, and the work that is nobody's.
local actions = require("editd.actions")
local connection = require("editd.connection")
local marks = require("editd.marks")
local panel = require("editd.panel")
local review = require("editd.review")

local M = {}

local function add_group(lines, group, names)
  local sign = group.maybe and { "? ", "Comment" }
    or { group.connected and "● " or "○ ", marks.color_of(group.name) }
  local key = group.root .. "\n" .. group.title
  local parts = { sign, { group.title, "Title" }, { "  " .. group.summary, "Comment" } }
  table.insert(lines, { parts = parts, key = key, data = { group = group, files = group.files, names = names } })
  for _, file in ipairs(group.files) do
    local mark = file.overlaps and { "  ! ", "DiagnosticWarn" }
      or { file.staged and "  ✓ " or "    ", "DiagnosticOk" }
    table.insert(lines, {
      parts = { mark, { file.path }, { "  " .. file.summary, "Comment" } },
      key = key .. "\n" .. file.path,
      data = { group = group, file = file, files = { file }, names = names },
    })
  end
end

local function lines_for(result)
  local lines, names = {}, {}
  for _, agent in ipairs(result.agents) do
    table.insert(names, agent.title)
    add_group(lines, agent, {})
  end
  for _, group in ipairs(result.unowned) do
    add_group(lines, group, vim.list.unique(vim.iter({ group.maybe, names, { "you" } }):flatten():totable()))
  end
  return lines[1] and lines or { { parts = { { "No agent has uncommitted work here.", "Comment" } } } }
end

local function work_of(row)
  return { uri = row.group.root, agent = row.group.name, paths = row.file and { row.file.path } }
end

local function collected(row, field)
  local all = {}
  for _, file in ipairs(row.files) do
    vim.list_extend(all, file[field] or {})
  end
  return all
end

local function of_agents(action)
  return function(row)
    if row.group.maybe then
      return vim.notify("editd: these changes are no agent's. Assign them first, with a.", vim.log.levels.WARN)
    end
    action(work_of(row), row)
  end
end

local function open(row)
  if not row.group.maybe then
    review.open(row.group.name, row.group.root, row.file and row.file.path)
  elseif row.file then
    vim.cmd.tabedit(vim.fn.fnameescape(vim.uri_to_fname(row.file.uri)))
  end
end

local function undo(work, row)
  local ids = vim.tbl_map(function(hunk)
    return hunk.id
  end, collected(row, "hunks"))
  actions.undo_work(work, ids)
end

local function commit(work, row)
  actions.commit(work, row.group.label)
end

local function assign(row)
  local paths = vim.tbl_map(function(file)
    return file.path
  end, row.files)
  actions.assign({ uri = row.group.root, paths = paths }, collected(row, "changeIds"), row.names)
end

function M.show()
  panel.open({
    name = "agents",
    method = "editd/review",
    params = { uri = connection.root() },
    lines_for = lines_for,
    keys = {
      { "<CR>", "review", open },
      { "u", "undo", of_agents(undo) },
      { "s", "stage", of_agents(actions.stage) },
      { "-", "unstage", of_agents(actions.unstage) },
      { "c", "commit", of_agents(commit) },
      { "a", "assign", assign },
    },
  })
end

return M
