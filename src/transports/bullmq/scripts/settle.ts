import { COMPLETE } from './complete.js';
import { FINISH } from './finish.js';
import { bullFunction, defineScript, GIVE_BACK } from './script.js';

/**
 * Arguments, as JSON: the ids of the jobs to complete, their tokens, and `{ id, token, ...disposition }` for the others.
 * A job whose lock is no longer the token's is left alone, so the call can be repeated.
 */
export const SETTLE = defineScript(
  'rowgateSettle',
  bullFunction('moveToDelayed', 11),
  GIVE_BACK,
  FINISH,
  COMPLETE,
  `
local function settle(disposition)
  local id, token, job = disposition.id, disposition.token, prefix .. disposition.id
  if call('GET', job .. ':lock') ~= token then return end

  if disposition.mark then
    call('HSET', job, 'rowgateMark', disposition.mark, 'rowgateSettled', call('HGET', job, 'ats') or 0)
  elseif disposition.kind == 'release' then
    call('HINCRBY', job, 'ats', -1)
  end

  if disposition.kind == 'dead' then
    failAsDead(id, token, disposition.reason)
  elseif disposition.kind == 'retry' then
    call('HDEL', job, 'rowgateRetried')
    moveToDelayed({ marker, active, prioritized, delayed, job, events, meta, stalled, wait, limiter, counter },
      { prefix, now, id, token, disposition.delayMs, '0', '', '0' })
  else
    giveBack(id, token)
  end
end

trimEvents()

local ids, others = cjson.decode(ARGV[3]), cjson.decode(ARGV[5])
if #ids > 0 then complete(ids, cjson.decode(ARGV[4])) end
-- Last first, because each job that is given back goes to the head of the queue.
for i = #others, 1, -1 do settle(others[i]) end

-- Wakes a consumer for what was given back, or for the room made under a concurrency limit.
if #others > 0 or call('HEXISTS', meta, 'concurrency') == 1 then call('ZADD', marker, 0, '0') end
`,
);
