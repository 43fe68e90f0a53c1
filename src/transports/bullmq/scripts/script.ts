import { createRequire } from 'node:module';

/**
 * A Lua script that works on one queue. ARGV[1] is the queue's key prefix and ARGV[2] the time, from the caller's
 * clock as in BullMQ. Its own arguments follow.
 */
export interface Script {
  readonly name: string;
  readonly lua: string;
}

const PRELUDE = `
local call = redis.call
local prefix, now = ARGV[1], ARGV[2]
local wait, active, prioritized = prefix .. 'wait', prefix .. 'active', prefix .. 'prioritized'
local delayed, completed, failed = prefix .. 'delayed', prefix .. 'completed', prefix .. 'failed'
local meta, events, marker = prefix .. 'meta', prefix .. 'events', prefix .. 'marker'
local stalled, paused, limiter, counter = prefix .. 'stalled', prefix .. 'paused', prefix .. 'limiter', prefix .. 'pc'
local leader = prefix .. 'rowgate:leader'

local function trimEvents()
  call('XTRIM', events, 'MAXLEN', '~', call('HGET', meta, 'opts.maxLenEvents') or 10000)
end
`;

export function defineScript(name: string, ...parts: string[]): Script {
  return { name, lua: [PRELUDE, ...parts].join('\n') };
}

/**
 * One of BullMQ's own scripts as a Lua function of its keys and arguments, so that priorities, limits, flows and
 * deduplication follow BullMQ's rules. These are not its public API: package.json pins the version.
 */
export function bullFunction(name: string, keyCount: number): string {
  const script = createRequire(import.meta.url)(`bullmq/dist/cjs/scripts/${name}-${keyCount}.js`);
  return `local function ${name}(KEYS, ARGV)\n${script[name].content}\nend`;
}

/** Deletes finished jobs, with the keys that BullMQ keeps beside them. */
export const DELETE_JOBS = `
local function addKeysOf(job, keys)
  local n = #keys
  keys[n + 1], keys[n + 2], keys[n + 3], keys[n + 4] = job, job .. ':logs', job .. ':processed', job .. ':failed'
end

local function deleteJobs(set, ids)
  if #ids == 0 then return end

  local keys = {}
  for _, id in ipairs(ids) do addKeysOf(prefix .. id, keys) end
  call('DEL', unpack(keys))
  call('ZREM', set, unpack(ids))
end
`;

/** Puts an active job back at the head of the queue, if the token holds its lock. The token '0' needs no lock. */
export const GIVE_BACK = `
${bullFunction('moveJobFromActiveToWait', 9)}

local function giveBack(id, token)
  moveJobFromActiveToWait(
    { active, wait, stalled, paused, meta, limiter, prioritized, marker, events }, { id, token, prefix .. id })
end
`;
