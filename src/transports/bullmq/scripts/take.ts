import { FINISH } from './finish.js';
import { bullFunction, defineScript } from './script.js';

/** What a plain BullMQ worker leaves on a job that has stalled twice. */
const STALLED_TOO_OFTEN = 'job stalled more than allowable limit';

/** An absent field is `false`. The options are sent only for jobs whose options matter to the consumer. */
export type JobHead = [
  id: string,
  name: string | false,
  timestamp: string | false,
  redelivered: boolean,
  mark: string | false,
  options: string | false,
  repeatKey: string | false,
  retried: boolean,
];

/** With no job to give: how long a rate limit still holds, and when to look again, as for a delayed job. Either may be 0. */
export type TakeReply = [limitedForMs: number, nextDueAt: number, headsJson?: Buffer, bodies?: Buffer[]];

/**
 * Moves up to `limit` jobs to active. Arguments: limit, lock token, lock duration, who must lead the queue, and the
 * bytes of data after which to stop.
 */
export const TAKE = defineScript(
  'rowgateTake',
  bullFunction('moveToActive', 11),
  FINISH,
  `
if ARGV[6] ~= '' and call('GET', leader) ~= ARGV[6] then return { 500, 0 } end
if call('EXISTS', cancelledKey(ARGV[4])) == 1 then return { 0, 0 } end

local limit, token, lockMs = tonumber(ARGV[3]), ARGV[4], ARGV[5]
local bullKeys = { wait, active, prioritized, events, stalled, limiter, delayed, paused, meta, counter, marker }
local bullArgs = { prefix, now, cmsgpack.pack({ token = token, lockDuration = lockMs }) }
local heads, bodies, bytesLeft = {}, {}, tonumber(ARGV[7])

local function fieldsOf(id)
  return call('HMGET', prefix .. id, 'name', 'timestamp', 'data', 'opts', 'ats', 'rjk', 'defa',
    'rowgateMark', 'rowgateSettled', 'rowgateBody', 'rowgateDead', 'rowgateRetried', 'attemptsMade')
end

-- BullMQ 4 wakes its workers with ids such as "0:0", which have no job.
local function isJob(job)
  return job[2] or job[3]
end

-- A child fails its parent by a note, on which the parent's worker must act. A parent that is retried goes by its children.
local function isHeldByChildren(id, note, hasRunBefore)
  local job = prefix .. id
  if note == '${STALLED_TOO_OFTEN}' then note = false end
  if not note and not hasRunBefore then return false end

  local failedChild = call('ZRANGE', job .. ':unsuccessful', 0, 0)[1]
  local reason = note or (failedChild and 'child ' .. failedChild .. ' failed')
  if reason then
    call('HDEL', job, 'rowgateDead')
    fail(id, token, reason)
  elseif call('EXISTS', job .. ':dependencies') == 1 and call('EXISTS', job .. ':failed') == 0 then
    call('DEL', job .. ':lock')
    call('LREM', active, 1, id)
    awaitChildren(prefix, id, 'active')
  else
    return false
  end
  return true
end

-- For a job that is active and locked. "starts" counts this one.
local function handOver(id, job, starts)
  if isHeldByChildren(id, job[7], starts > 1 or job[11] or job[13]) then return end

  local settledStarts = tonumber(job[9]) or 0
  if job[11] then
    -- Only a retry by one of BullMQ's clients brings a dead letter back.
    settledStarts = starts - 1
    call('HDEL', prefix .. id, 'rowgateDead')
    call('HSET', prefix .. id, 'rowgateRetried', 1, 'rowgateSettled', settledStarts)
  end

  local options = job[4] and (job[6] or string.find(job[4], '"rowgate"', 1, true) or string.find(job[4], '"tm"', 1, true)) and job[4]
  local retried = (job[11] or job[12]) and true
  heads[#heads + 1] = { id, job[1], job[2], starts > settledStarts + 1, job[8], options or false, job[6], retried }
  bodies[#bodies + 1] = job[10] or job[3] or ''
  bytesLeft = bytesLeft - #bodies[#bodies]
end

-- What moveToActive does for a waiting job, without asking again for each whether the queue allows it.
local function takeWaiting(count)
  local ids = call('RPOP', wait, count)
  if not ids then return end
  call('LPUSH', active, unpack(ids))

  local taken = 0
  while taken < #ids and bytesLeft > 0 do
    taken = taken + 1
    local id = ids[taken]
    local job = fieldsOf(id)

    if isJob(job) then
      local key, starts = prefix .. id, (tonumber(job[5]) or 0) + 1
      call('SET', key .. ':lock', token, 'PX', lockMs)
      call('HSET', key, 'processedOn', now, 'ats', string.format('%d', starts))
      call('XADD', events, '*', 'event', 'active', 'jobId', id, 'prev', 'waiting')
      handOver(id, job, starts)
    else
      call('LREM', active, 1, id)
    end
  end

  for _ = taken + 1, #ids do call('LMOVE', active, wait, 'LEFT', 'RIGHT') end
end

-- Also lets the script run on a Redis that is full, which stops a script only at a first write that needs memory.
trimEvents()

local settings = call('HMGET', meta, 'concurrency', 'max', 'paused', 'version')
local isUnlimited = not settings[1] and not settings[2]
-- Jobs that fall due meanwhile stay delayed.
if settings[3] then return { 0, 0 } end

-- BullMQ 4 does not set the marker that wakes a consumer.
local function nextLook(dueAt)
  if not string.find(settings[4] or '', '^bullmq:4%.') then return dueAt end
  return math.min(dueAt > 0 and dueAt or math.huge, now + 100)
end

for _ = 1, limit do
  local reply = moveToActive(bullKeys, bullArgs)
  if reply[1] == 0 then
    if #heads > 0 then break end
    return { reply[3], nextLook(reply[4]) }
  end

  local id = reply[2]
  local job = fieldsOf(id)
  if isJob(job) then
    handOver(id, job, tonumber(job[5]))
  else
    call('DEL', prefix .. id, prefix .. id .. ':lock')
    call('LREM', active, 1, id)
  end

  if isUnlimited and #heads < limit and bytesLeft > 0 then takeWaiting(limit - #heads) end
  if #heads >= limit or bytesLeft <= 0 or (isUnlimited and #heads == 0) then break end
end

-- All that it took were no jobs to run, and there may be more.
if #heads == 0 then return { 0, tonumber(now) } end
return { 0, 0, cjson.encode(heads), bodies }
`,
);
