import { createRequire } from 'node:module';

/**
 * A Lua script that works on one queue. ARGV[1] is the queue's key prefix and ARGV[2] the time, from the caller's
 * clock as in BullMQ. Its own arguments follow.
 */
export interface LuaScript {
  readonly name: string;
  readonly lua: string;
}

/** The keys that a script declares, by their names in Lua. A job's keys are found as it runs, as in BullMQ's scripts. */
const DECLARED = {
  wait: 'wait',
  paused: 'paused',
  prioritized: 'prioritized',
  delayed: 'delayed',
  active: 'active',
  stalled: 'stalled',
  completed: 'completed',
  failed: 'failed',
  meta: 'meta',
  events: 'events',
  marker: 'marker',
  limiter: 'limiter',
  counter: 'pc',
  lastId: 'id',
  repeating: 'repeat',
  leader: 'rowgate:leader',
  trimmable: 'rowgate:trimmable',
};

/** Each follows the queue's key prefix. */
export const QUEUE_KEYS: readonly string[] = Object.values(DECLARED);

const PRELUDE = `
local call = redis.call
local prefix, now = ARGV[1], ARGV[2]
local ${Object.keys(DECLARED).join(', ')} = unpack(KEYS)

-- Set for a take that its consumer has given up.
local function cancelledKey(token)
  return prefix .. 'rowgate:cancelled:' .. token
end

local function trimEvents()
  call('XTRIM', events, 'MAXLEN', '~', call('HGET', meta, 'opts.maxLenEvents') or 10000)
end

-- BullMQ 4 and 5 keep a paused queue's jobs in the list "paused", and resume by renaming it over "wait". Version 6
-- leaves them in "wait", and merges the two. So "paused" is safe, and needed unless version 6 has jobs in "wait".
local function listFor(list)
  local queue = string.match(list, '^(.*:)wait$')
  if not queue or call('HEXISTS', queue .. 'meta', 'paused') == 0 then return list end
  if call('EXISTS', list) == 1 and call('EXISTS', queue .. 'paused') == 0 then return list end
  return queue .. 'paused'
end

-- What BullMQ's own scripts know as "redis". They are version 6's, and add to "wait" whether paused or not.
local bullRedis = { call = function(command, key, ...)
  return call(command, (command == 'LPUSH' or command == 'RPUSH') and listFor(key) or key, ...)
end }
`;

export function defineScript(name: string, ...parts: string[]): LuaScript {
  return { name, lua: [PRELUDE, ...parts].join('\n') };
}

/**
 * One of BullMQ's own scripts as a Lua function of its keys and arguments, so that priorities, limits, flows and
 * deduplication follow BullMQ's rules. These are not its public API: package.json pins the version.
 */
export function bullFunction(name: string, keyCount: number): string {
  const script = createRequire(import.meta.url)(`bullmq/dist/cjs/scripts/${name}-${keyCount}.js`);
  return `local function ${name}(KEYS, ARGV)\nlocal redis = bullRedis\n${script[name].content}\nend`;
}

/** The producer's `removeOnComplete` or `removeOnFail` as JSON text, found without parsing a job's options. */
export const REMOVAL_RULE = `
local function removalRule(options, quotedName)
  local _, last = string.find(options or '', quotedName, 1, true)
  local rule = last and (string.match(options, '^:%b{}', last + 1) or string.match(options, '^:%w+', last + 1))
  return rule and rule ~= ':null' and string.sub(rule, 2)
end
`;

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

/** For a queue with one reader. It includes `GIVE_BACK`. */
export const GIVE_BACK_ALL = `
${GIVE_BACK}

-- Newest first, so that the oldest ends up at the head of the queue.
local function giveBackAll()
  for _, id in ipairs(call('LRANGE', active, 0, -1)) do
    call('DEL', prefix .. id .. ':lock')
    giveBack(id, '0')
  end
end
`;
