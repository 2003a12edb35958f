-- JSON-RPC over a pipe, framed as LSP frames it. Handlers run on the main loop, in the order of their messages.
local METHOD_NOT_FOUND, REQUEST_FAILED = -32601, -32803

local Rpc = {}
Rpc.__index = Rpc

--- Returns a function that takes chunks, and calls `on_body` with each whole message.
local function unframer(on_body)
  local chunks, size, needed = {}, 0, 0
  return function(chunk)
    table.insert(chunks, chunk)
    size = size + #chunk
    if size < needed then
      return
    end
    local data, at = table.concat(chunks), 1
    while true do
      local _, gap = data:find("\r\n\r\n", at, true)
      local last = gap and gap + tonumber(data:sub(at, gap):match("Content%-Length: (%d+)"))
      if not last or last > #data then
        chunks, size, needed = { data:sub(at) }, #data - at + 1, last and last - at + 1 or 0
        return
      end
      on_body(data:sub(gap + 1, last))
      at = last + 1
    end
  end
end

function Rpc.new(pipe, handlers, on_close)
  local self = setmetatable({ pipe = pipe, handlers = handlers, waiting = {}, last_id = 0, limit = math.huge }, Rpc)
  local feed = unframer(vim.schedule_wrap(function(body)
    if not pipe:is_closing() then
      self:receive(vim.json.decode(body, { luanil = { object = true } }))
    end
  end))
  pipe:read_start(function(_, chunk)
    if chunk then
      return feed(chunk)
    end
    pipe:close()
    vim.schedule(function()
      on_close()
      for _, callback in pairs(self.waiting) do
        callback("The daemon went away before it answered. Try again once it runs.")
      end
    end)
  end)
  return self
end

--- Returns false for a message so large that the daemon would hang up on it.
function Rpc:send(message)
  message.jsonrpc = "2.0"
  local body = vim.json.encode(message)
  if #body > self.limit then
    return false
  end
  if not self.pipe:is_closing() then
    self.pipe:write({ ("Content-Length: %d\r\n\r\n"):format(#body), body })
  end
  return true
end

function Rpc:notify(method, params)
  return self:send({ method = method, params = params })
end

--- `callback` gets an error message, or nil and the result. Returns whether the request was sent.
function Rpc:request(method, params, callback)
  self.last_id = self.last_id + 1
  self.waiting[self.last_id] = callback
  return self:send({ id = self.last_id, method = method, params = params })
end

function Rpc:answer(request)
  local handler = self.handlers[request.method]
  if not handler then
    return self:send({ id = request.id, error = { code = METHOD_NOT_FOUND, message = "Update the editd plugin." } })
  end
  local ok, result = pcall(handler, request.params)
  self:send({
    id = request.id,
    result = ok and result or nil,
    error = not ok and { code = REQUEST_FAILED, message = tostring(result) } or nil,
  })
end

function Rpc:receive(message)
  if message.method and message.id then
    self:answer(message)
  elseif self.handlers[message.method] then
    self.handlers[message.method](message.params)
  elseif self.waiting[message.id] then
    local callback = self.waiting[message.id]
    self.waiting[message.id] = nil
    callback(message.error and message.error.message, message.result)
  end
end

return Rpc
