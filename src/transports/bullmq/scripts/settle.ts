import { bullFunction, DELETE_JOBS, defineScript, GIVE_BACK } from './script.js';

/** Kept for BullMQ's dashboards, unless the producer set `removeOnComplete`. */
const COMPLETED_KEPT = 1000;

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

const COMPLETE = `
local function removeFromActive(ids)
  -- LREM scans past every job that other workers hold, so for many jobs one pass over the list is cheaper.
  if #ids * 20 < call('LLEN', active) then
    for _, id in ipairs(ids) do call('LREM', active, -1, id) end
    return
  end

  local isLeaving, staying = {}, {}
  for _, id in ipairs(ids) do isLeaving[id] = true end
  for _, id in ipairs(call('LRANGE', active, 0, -1)) do
    if not isLeaving[id] then staying[#staying + 1] = id end
  end

  call('DEL', active)
  for from = 1, #staying, 5000 do call('RPUSH', active, unpack(staying, from, math.min(from + 4999, #staying))) end
end

-- What moveToFinished does for a job with no parent, deduplication or removal rule, shared between such jobs.
local function complete(ids, tokens)
  local locks, plain, plainLocks, scored = {}, {}, {}, {}
  for i, id in ipairs(ids) do locks[i] = prefix .. id .. ':lock' end
  local holders = call('MGET', unpack(locks))
  local hasDefaultRemoval = false

  for i, id in ipairs(ids) do
    if holders[i] == tokens[i] then
      local job = call('HMGET', prefix .. id, 'parentKey', 'deid', 'opts', 'atm')
      local hasRemoval = job[3] and string.find(job[3], '"removeOnComplete"', 1, true)
      hasDefaultRemoval = hasDefaultRemoval or not hasRemoval

      if job[1] or job[2] or hasRemoval then
        finish(id, tokens[i], 'completed', 'returnvalue', 'null', 'removeOnComplete')
      else
        call('HSET', prefix .. id, 'returnvalue', 'null', 'finishedOn', now, 'atm', job[4] and job[4] + 1 or '1')
        call('XADD', events, '*', 'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
        local n = #plain + 1
        plain[n], plainLocks[n], scored[2 * n - 1], scored[2 * n] = id, locks[i], now, id
      end
    end
  end

  if #plain > 0 then
    call('DEL', unpack(plainLocks))
    call('ZADD', completed, unpack(scored))
    removeFromActive(plain)
    if call('EXISTS', wait, active, prioritized) == 0 then call('XADD', events, '*', 'event', 'drained') end
  end

  local surplus = math.min(call('ZCARD', completed) - ${COMPLETED_KEPT}, 2 * #ids)
  if hasDefaultRemoval and surplus > 0 then deleteJobs(completed, call('ZRANGE', completed, 0, surplus - 1)) end
end
`;

/**
 * Arguments, as JSON: the ids of the jobs to complete, their tokens, and `{ id, token, ...verdict }` for the others.
 * A job whose lock is no longer the token's is left alone, so the call can be repeated.
 */
export const SETTLE = defineScript(
  'rowgateSettle',
  bullFunction('moveToDelayed', 11),
  DELETE_JOBS,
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
