import { COMPLETE } from './complete.js';
import { FINISH } from './finish.js';
import { defineScript } from './script.js';

/**
 * Finishes the jobs of messages that have run from Postgres. The argument is `{ ticket, id, timestamp, failure? }` for
 * each, as JSON. It returns the tickets of those that a worker holds. One that is waiting will be settled when it is taken.
 */
export const REPORT = defineScript(
  'rowgateReport',
  FINISH,
  COMPLETE,
  `
local token, held, succeeded, tokens = 'report', {}, {}, {}

-- BullMQ finishes only active jobs.
local function activate(id)
  call('LPUSH', active, id)
  call('SET', prefix .. id .. ':lock', token, 'PX', 1000)
end

local function report(result)
  local id, job = result.id, prefix .. result.id

  if call('EXISTS', job .. ':lock') == 1 then
    held[#held + 1] = result.ticket
  elseif result.failure then
    if call('ZREM', delayed, id) == 1 then
      call('HSET', job, 'delay', 0)
      activate(id)
      failAsDead(id, token, result.failure)
    elseif call('ZSCORE', failed, id) then
      call('HSET', job, 'failedReason', result.failure)
    end
  elseif call('ZREM', delayed, id) + call('ZREM', failed, id) > 0 then
    call('HDEL', job, 'failedReason', 'rowgateDead')
    call('HSET', job, 'delay', 0)
    activate(id)
    succeeded[#succeeded + 1], tokens[#tokens + 1] = id, token
  end
end

trimEvents()

for _, result in ipairs(cjson.decode(ARGV[3])) do
  if (call('HGET', prefix .. result.id, 'timestamp') or '') == result.timestamp then report(result) end
end
if #succeeded > 0 then complete(succeeded, tokens) end
return held
`,
);
