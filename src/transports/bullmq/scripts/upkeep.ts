import { DELETE_JOBS, defineScript, GIVE_BACK_ALL, REMOVAL_RULE } from './script.js';

/** Longer than TCP goes on sending what a closed socket still holds. */
const CANCELLED_MS = 600_000;

const RENEW_LOCKS = `
local function renewLocks(jobs, lockMs)
  for _, job in ipairs(jobs) do
    local lock = prefix .. job.id .. ':lock'
    if call('GET', lock) == job.token then call('PEXPIRE', lock, lockMs) end
  end
end
`;

/**
 * Gives back the active jobs whose lock has run out, or belongs to the token. BullMQ's own check returns them in no
 * order, takes two rounds, and fails a job that stalls twice.
 */
const RECLAIM_JOBS = `
${GIVE_BACK_ALL}

local function reclaimJobs(token, leaderName)
  -- Newest first, so that the oldest ends up at the head of the queue.
  for _, id in ipairs(call('LRANGE', active, 0, -1)) do
    local holder = call('GET', prefix .. id .. ':lock')
    if holder == token then
      giveBack(id, holder)
      call('HINCRBY', prefix .. id, 'ats', -1)
    elseif not holder and leaderName ~= '' then
      -- Given back alone, it would be taken again behind the later jobs, and the next reader would get those first.
      return giveBackAll()
    elseif not holder then
      giveBack(id, '0')
      call('XADD', events, '*', 'event', 'stalled', 'jobId', id)
    end
  end
end
`;

/**
 * Deletes some of Rowgate's dead letters that failed before a time. It is told how many jobs that stay to skip, and
 * returns that number for the next call.
 */
const EXPIRE_DEAD = `
${DELETE_JOBS}
${REMOVAL_RULE}

-- A job that another worker failed has no record in Postgres, and a replay needs a child in order to release its parent.
local function expires(id)
  local isDeadLetter, options, parent = unpack(call('HMGET', prefix .. id, 'rowgateDead', 'opts', 'parentKey'))
  return isDeadLetter and not removalRule(options, '"removeOnFail"') and not (parent and call('EXISTS', parent) == 1)
end

local function expireDead(before, skipped)
  local ids = call('ZRANGEBYSCORE', failed, '-inf', before, 'LIMIT', skipped, 500)
  local expired = {}

  for _, id in ipairs(ids) do
    if expires(id) then expired[#expired + 1] = id end
  end
  deleteJobs(failed, expired)

  return math.min(skipped + #ids - #expired, call('ZCOUNT', failed, '-inf', before))
end
`;

/** Saves jobs that someone has put in "wait" during a pause, which a resume from BullMQ 4 or 5 would overwrite. */
const GUARD_PAUSED = `
local function guardPaused()
  if listFor(wait) == wait then return end

  local ids = call('RPOP', wait, 5000)
  if ids then call('LPUSH', paused, unpack(ids)) end
end
`;

/**
 * Arguments: the token of a take that got no answer, and the caller's name if it leads the queue. Either may be empty.
 * That take's jobs go back too, and it gets none if it has yet to arrive.
 */
export const RECLAIM = defineScript(
  'rowgateReclaim',
  RECLAIM_JOBS,
  `
trimEvents()
if ARGV[3] ~= '' then call('SET', cancelledKey(ARGV[3]), 1, 'PX', ${CANCELLED_MS}) end
reclaimJobs(ARGV[3], ARGV[4])
`,
);

/**
 * One call, since calls are most of what an idle queue costs. Arguments: `{ id, token }` for each held job as JSON, the
 * lock duration, those of `expireDead`, whose result it returns, and the caller's name if it leads the queue.
 */
export const UPKEEP = defineScript(
  'rowgateUpkeep',
  RENEW_LOCKS,
  RECLAIM_JOBS,
  GUARD_PAUSED,
  EXPIRE_DEAD,
  `
renewLocks(cjson.decode(ARGV[3]), ARGV[4])
reclaimJobs('', ARGV[7])
guardPaused()
return expireDead(ARGV[5], tonumber(ARGV[6]))
`,
);
