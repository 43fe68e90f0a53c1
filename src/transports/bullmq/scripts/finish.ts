import { bullFunction } from './script.js';

/** Undoes what a child's failure did to its flow. */
const FLOWS = `
local function awaitChildren(queue, id, state)
  call('ZADD', queue .. 'waiting-children', now, id)
  call('XADD', queue .. 'events', '*', 'event', 'waiting-children', 'jobId', id, 'prev', state)
end

local function isFailureOfChild(reason)
  return reason and string.find(reason, '^child .* failed$')
end

-- Makes a job a dependency of its parent again. A parent that only its children had failed waits for them once more.
local function rejoinParent(job)
  local parent, link = unpack(call('HMGET', job, 'parentKey', 'parent'))
  if not parent or not link or call('EXISTS', parent) == 0 then return end

  if call('ZREM', parent .. ':unsuccessful', job) + call('HDEL', parent .. ':failed', job) > 0 then
    call('SADD', parent .. ':dependencies', job)
  end
  if call('SISMEMBER', parent .. ':dependencies', job) == 0 or call('EXISTS', parent .. ':unsuccessful') == 1 then return end

  link = cjson.decode(link)
  local queue = link.queueKey .. ':'
  local note, reason = unpack(call('HMGET', parent, 'defa', 'failedReason'))

  if isFailureOfChild(note) then
    call('HDEL', parent, 'defa')
    -- It has not been taken since. With a start on record, the worker that takes it looks at its children.
    call('HINCRBY', parent, 'ats', 1)
  elseif isFailureOfChild(reason) and call('ZREM', queue .. 'failed', link.id) == 1 then
    call('HDEL', parent, 'failedReason', 'finishedOn', 'processedOn', 'rowgateDead')
    awaitChildren(queue, link.id, 'failed')
    rejoinParent(parent)
  end
end
`;

/** Defines `completeAlone`, `fail` and `failAsDead`, each for one active job whose lock the token holds. */
export const FINISH = `
${bullFunction('moveToFinished', 14)}
${FLOWS}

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

local function completeAlone(id, token)
  local job = prefix .. id
  -- BullMQ refuses to complete a job with unfinished children. This one has been applied, and waits for them no more.
  call('DEL', job .. ':dependencies', job .. ':unsuccessful')
  rejoinParent(job)
  finish(id, token, 'completed', 'returnvalue', 'null', 'removeOnComplete')
end

local function fail(id, token, reason)
  finish(id, token, 'failed', 'failedReason', reason, 'removeOnFail')
end

local function failAsDead(id, token, reason)
  call('HSET', prefix .. id, 'rowgateDead', 1)
  call('HDEL', prefix .. id, 'rowgateRetried')
  fail(id, token, reason)
end
`;
