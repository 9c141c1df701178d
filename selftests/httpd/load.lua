-- SPDX-License-Identifier: MIT
-- For wrk. Its arguments: the token, then "healthz", a count, or "mixed" and a command to pipe the
-- ids into. No request has the same body as the one before it.
local BODIES = {'{"count": %d}', '{"count": %d, "format": "string"}',
                '{"type": "snowflake", "count": %d}'}

function init(args)
  local function post(body, count)
    return wrk.format("POST", "/internal/ids", {Authorization = "Bearer " .. args[1]},
                      body:format(count))
  end

  local requests, sent = {}, 0
  if args[2] == "healthz" then
    requests = {wrk.format("GET", "/healthz")}
  elseif args[2] == "mixed" then
    for i = 1, 255 do
      requests[i] = post(BODIES[i % #BODIES + 1], ({1, 1, 10, 100})[i % 4 + 1])
    end
    requests[256] = post(BODIES[2], 10000)
    local sink = io.popen(args[3], "w")
    response = function(_, _, body)
      sink:write(body)
    end
  else
    for i, body in ipairs(BODIES) do
      requests[i] = post(body, tonumber(args[2]))
    end
  end
  request = function()
    sent = sent + 1
    return requests[sent % #requests + 1]
  end
end
