import { DELETE_JOBS, defineScript, GIVE_BACK } from './script.js';

/** Arguments: the lock duration, and `{ id, token }` for each job as JSON. */
export const RENEW_LOCKS = defineScript(
  'rowgateRenewLocks',
  `
for _, job in ipairs(cjson.decode(ARGV[4])) do
  local lock = prefix .. job.id .. ':lock'
  if call('GET', lock) == job.token then call('PEXPIRE', lock, ARGV[3]) end
end
`,
);

/**
 * Gives back the active jobs whose lock has run out, or belongs to the token in the argument. BullMQ's own check
 * returns them in no order, takes two rounds, and fails a job that stalls twice.
 */
export const RECLAIM = defineScript(
  'rowgateReclaim',
  GIVE_BACK,
  `
-- Newest first, so that the oldest ends up at the head of the queue.
for _, id in ipairs(call('LRANGE', active, 0, -1)) do
  local holder = call('GET', prefix .. id .. ':lock')
  if holder == ARGV[3] then
    giveBack(id, holder)
    call('HINCRBY', prefix .. id, 'ats', -1)
  elseif not holder then
    giveBack(id, '0')
    call('XADD', events, '*', 'event', 'stalled', 'jobId', id)
  end
end
`,
);

/**
 * Deletes some of Rowgate's dead letters that failed before a time. Jobs that another worker failed have no record in
 * Postgres and stay. Arguments: the time, and how many such jobs to skip. Returns that number for the next call.
 */
export const EXPIRE_DEAD = defineScript(
  'rowgateExpireDead',
  DELETE_JOBS,
  `
local skipped, expired = tonumber(ARGV[4]), {}
local ids = call('ZRANGEBYSCORE', failed, '-inf', ARGV[3], 'LIMIT', skipped, 500)

for _, id in ipairs(ids) do
  if call('HEXISTS', prefix .. id, 'rowgateDead') == 1 then expired[#expired + 1] = id end
end
deleteJobs(failed, expired)

return math.min(skipped + #ids - #expired, call('ZCOUNT', failed, '-inf', ARGV[3]))
`,
);
