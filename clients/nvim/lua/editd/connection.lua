-- Keeps a connection to the daemon.
local Rpc = require("editd.rpc")
local socket = require("editd.socket")

local RETRY_MS = 250

local M = {
  rpc = nil, -- Set while connected.
  server = nil, -- The daemon's name and version.
  name = nil, -- Of this editor. It is kept, so that its work stays one author's when the daemon starts again.
  problem = nil, -- Why there is no connection, if that is known.
}

local function report(problem)
  if problem and problem ~= M.problem then
    vim.notify("editd: " .. problem, vim.log.levels.WARN)
  end
  M.problem = problem
end

--- `editd lsp` starts the daemon, and leaves at the end of its input.
function M.start_daemon(command)
  if vim.fn.executable(command) == 0 then
    return report(("%s is not on PATH. Install it, or pass its path to setup() as `command`."):format(command))
  end
  local function on_exit(done)
    if done.code ~= 0 and not M.rpc then
      report("the daemon did not start. " .. vim.trim(done.stderr or ""))
    end
  end
  vim.system({ command, "lsp" }, { cwd = "/", detach = true }, vim.schedule_wrap(on_exit))
end

--- The URI of the repository around the current folder, or else of that folder.
function M.root()
  return vim.uri_from_fname(vim.fs.root(vim.fn.getcwd(), ".git") or vim.fn.getcwd())
end

--- Sends a request for the person, who is told if it fails. Returns whether it was sent.
---@param on_answer? function Is called first, whatever the answer is.
function M.ask(method, params, on_result, on_answer)
  if not M.rpc then
    vim.notify("editd is off. :EditdStart starts its daemon.", vim.log.levels.ERROR)
    return false
  end
  return M.rpc:request(method, params, function(problem, result)
    if on_answer then
      on_answer()
    end
    if problem then
      return vim.notify("editd: " .. problem, vim.log.levels.ERROR)
    end
    on_result(result)
  end)
end

local function initialize(rpc, on_ready)
  local params = {
    processId = vim.uv.os_getpid(),
    clientInfo = { name = "neovim", version = tostring(vim.version()) },
    rootUri = M.root(),
    capabilities = {
      general = { positionEncodings = { "utf-8" } },
      experimental = { editd = { followsDisk = true, answersPing = true, resume = M.name } },
    },
  }
  rpc:request("initialize", params, function(problem, result)
    if problem then
      M.problem = problem
      return
    end
    rpc.limit = result.capabilities.experimental.editd.maxMessageBytes
    M.name = result.capabilities.experimental.editd.name
    rpc:notify("initialized", vim.empty_dict())
    M.rpc, M.server, M.problem = rpc, result.serverInfo, nil
    on_ready()
  end)
end

--- Connects now, and again whenever the daemon is back. Only the first attempt starts it, so that `editd stop` holds.
---@param client {options: {command: string|false}, handlers: table, on_ready: function, on_lost: function}
function M.keep(client, again)
  local function retry()
    vim.defer_fn(function()
      M.keep(client, true)
    end, RETRY_MS)
  end
  local path = socket.path()
  local problem = socket.problem(path)
  if problem then
    report(problem)
    return retry()
  end
  local pipe = assert(vim.uv.new_pipe())
  local function on_connect(failure)
    -- The folder may have been made since it was checked.
    if failure or socket.problem(path) then
      pipe:close()
      if client.options.command and not again then
        M.start_daemon(client.options.command)
      end
      return retry()
    end
    local rpc = Rpc.new(pipe, client.handlers, function()
      M.rpc = nil
      client.on_lost()
      retry()
    end)
    initialize(rpc, client.on_ready)
  end
  pipe:connect(path, vim.schedule_wrap(on_connect))
end

return M
