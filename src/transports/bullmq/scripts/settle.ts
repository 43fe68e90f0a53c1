import { COMPLETE } from './complete.js';
import { bullFunction, defineScript, GIVE_BACK } from './script.js';

const FINISH = `
${bullFunction('moveToFinished', 14)}

local function keepJobs(removal)
  if type(removal) == 'table' then return removal end
  if type(removal) == 'number' then return { count = removal } end
  return { count = removal == true and 0 or -1 }
end

-- Failing with attempts = 0 is final, whatever the producer allowed.
local function finish(id, token, state, field, value, removalOption)
  local isReadable, options = pcall(cjson.decode, call('HGET', prefix .. id, 'opts'))
  local removal = isReadable and type(options) == 'table' and options[removalOption]

  moveToFinished(
    { wait, active, prioritized, events, stalled, limiter, delayed, paused, meta, counter,
      prefix .. state, prefix .. id, prefix .. 'metrics:' .. state, marker },
    { id, now, field, value, state, '0', prefix,
      cmsgpack.pack({ token = token, keepJobs = keepJobs(removal), attempts = 0, maxMetricsSize = '' }), '' })
end
`;

/**
 * Arguments, as JSON: the ids of the jobs to complete, their tokens, and `{ id, token, ...verdict }` for the others.
 * A job whose lock is no longer the token's is left alone, so the call can be repeated.
 */
export const SETTLE = defineScript(
  'rowgateSettle',
  bullFunction('moveToDelayed', 11),
  GIVE_BACK,
  FINISH,
  COMPLETE,
  `
local function settle(verdict)
  local id, token, job = verdict.id, verdict.token, prefix .. verdict.id
  if call('GET', job .. ':lock') ~= token then return end

  if verdict.mark then
    call('HSET', job, 'rowgateMark', verdict.mark, 'rowgateSettled', call('HGET', job, 'ats') or 0)
  elseif verdict.kind == 'release' then
    call('HINCRBY', job, 'ats', -1)
  end

  if verdict.kind == 'dead' then
    call('HSET', job, 'rowgateDead', 1)
    finish(id, token, 'failed', 'failedReason', verdict.reason, 'removeOnFail')
  elseif verdict.kind == 'retry' then
    moveToDelayed({ marker, active, prioritized, delayed, job, events, meta, stalled, wait, limiter, counter },
      { prefix, now, id, token, verdict.delayMs, '0', '', '0' })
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
