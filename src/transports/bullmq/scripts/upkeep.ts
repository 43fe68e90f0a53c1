import { DELETE_JOBS, defineScript, GIVE_BACK } from './script.js';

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
${GIVE_BACK}

local function reclaimJobs(token)
  -- Newest first, so that the oldest ends up at the head of the queue.
  for _, id in ipairs(call('LRANGE', active, 0, -1)) do
    local holder = call('GET', prefix .. id .. ':lock')
    if holder == token then
      giveBack(id, holder)
      call('HINCRBY', prefix .. id, 'ats', -1)
    elseif not holder then
      giveBack(id, '0')
      call('XADD', events, '*', 'event', 'stalled', 'jobId', id)
    end
  end
end
`;

/**
 * Deletes some of Rowgate's dead letters that failed before a time. Jobs that another worker failed have no record in
 * Postgres and stay. It is told how many such jobs to skip, and returns that number for the next call.
 */
const EXPIRE_DEAD = `
${DELETE_JOBS}

local function expireDead(before, skipped)
  local ids = call('ZRANGEBYSCORE', failed, '-inf', before, 'LIMIT', skipped, 500)
  local expired = {}

  for _, id in ipairs(ids) do
    if call('HEXISTS', prefix .. id, 'rowgateDead') == 1 then expired[#expired + 1] = id end
  end
  deleteJobs(failed, expired)

  return math.min(skipped + #ids - #expired, call('ZCOUNT', failed, '-inf', before))
end
`;

/** The argument is a token whose jobs go back too, or empty. */
export const RECLAIM = defineScript('rowgateReclaim', RECLAIM_JOBS, 'reclaimJobs(ARGV[3])');

/**
 * One call, since calls are most of what an idle queue costs. Arguments: `{ id, token }` for each held job as JSON, the
 * lock duration, and those of `expireDead`, whose result it returns.
 */
export const UPKEEP = defineScript(
  'rowgateUpkeep',
  RENEW_LOCKS,
  RECLAIM_JOBS,
  EXPIRE_DEAD,
  `
renewLocks(cjson.decode(ARGV[3]), ARGV[4])
reclaimJobs('')
return expireDead(ARGV[5], tonumber(ARGV[6]))
`,
);
