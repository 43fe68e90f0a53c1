import { bullFunction, defineScript } from './script.js';

/** An absent field is `false`. The options are sent only for jobs whose options matter to the consumer. */
export type JobHead = [
  id: string,
  name: string | false,
  timestamp: string | false,
  redelivered: boolean,
  mark: string | false,
  options: string | false,
  schedulerId: string | false,
  deferredFailure: string | false,
];

/** With no job to give: how long a rate limit still holds, and when the next delayed job is due. Either may be 0. */
export type TakeReply = [limitedForMs: number, nextDueAt: number, headsJson?: Buffer, bodies?: Buffer[]];

/**
 * Moves up to `limit` jobs to active. Arguments: limit, lock token, lock duration, who must lead the queue, and the
 * bytes of data after which to stop.
 */
export const TAKE = defineScript(
  'rowgateTake',
  bullFunction('moveToActive', 11),
  `
if ARGV[6] ~= '' and call('GET', leader) ~= ARGV[6] then return { 500, 0 } end

local limit, token, lockMs = tonumber(ARGV[3]), ARGV[4], ARGV[5]
local bullKeys = { wait, active, prioritized, events, stalled, limiter, delayed, paused, meta, counter, marker }
local bullArgs = { prefix, now, cmsgpack.pack({ token = token, lockDuration = lockMs }) }
local heads, bodies, bytesLeft = {}, {}, tonumber(ARGV[7])

-- Returns how often the job has been started, this time included.
local function read(id, uncountedStarts)
  local job = call('HMGET', prefix .. id,
    'name', 'timestamp', 'data', 'opts', 'ats', 'rjk', 'defa', 'rowgateMark', 'rowgateSettled', 'rowgateBody')
  local starts = (tonumber(job[5]) or 0) + uncountedStarts
  local redelivered = starts > (tonumber(job[9]) or 0) + 1
  local options = job[4] and (job[6] or string.find(job[4], '"rowgate"', 1, true) or string.find(job[4], '"tm"', 1, true)) and job[4]

  heads[#heads + 1] = { id, job[1], job[2], redelivered, job[8], options or false, job[6], job[7] }
  bodies[#bodies + 1] = job[10] or job[3] or ''
  bytesLeft = bytesLeft - #bodies[#bodies]
  return starts
end

-- What moveToActive does for a waiting job, without asking again for each whether the queue allows it.
local function takeWaiting(count)
  local ids = call('RPOP', wait, count)
  if not ids then return end

  local taken = 0
  while taken < #ids and bytesLeft > 0 do
    taken = taken + 1
    local id = ids[taken]
    local job = prefix .. id
    call('SET', job .. ':lock', token, 'PX', lockMs)
    call('HSET', job, 'processedOn', now, 'ats', string.format('%d', read(id, 1)))
    call('XADD', events, '*', 'event', 'active', 'jobId', id, 'prev', 'waiting')
  end

  call('LPUSH', active, unpack(ids, 1, taken))
  for i = #ids, taken + 1, -1 do call('RPUSH', wait, ids[i]) end
end

-- Also lets the script run on a Redis that is full, which stops a script only at a first write that needs memory.
trimEvents()

local limits = call('HMGET', meta, 'concurrency', 'max')
local isUnlimited = not limits[1] and not limits[2]

while #heads < limit and bytesLeft > 0 do
  local reply = moveToActive(bullKeys, bullArgs)
  if reply[1] == 0 then
    if #heads == 0 then return { reply[3], reply[4] } end
    break
  end

  read(reply[2], 0)
  if isUnlimited and #heads < limit and bytesLeft > 0 then takeWaiting(limit - #heads) end
end

return { 0, 0, cjson.encode(heads), bodies }
`,
);
