import { bullFunction, defineScript } from './script.js';

/**
 * Adds the next run of a job that has the `repeat` option of BullMQ 4 and 5, as a copy of this one. Arguments: the
 * series' key, this job's id and time, and the next one's id, time, delay and options.
 */
export const REPEAT = defineScript(
  'rowgateRepeat',
  bullFunction('addDelayedJob', 6),
  `
local series, id, time, nextId, nextTime, delay, options = unpack(ARGV, 3)

-- The series has been removed, or has a later job already.
local latest = call('ZSCORE', repeating, series)
if not latest or tonumber(latest) > tonumber(time) then return end

local name, data, priority = unpack(call('HMGET', prefix .. id, 'name', 'data', 'priority'))
if not data then return end

trimEvents()
call('ZADD', repeating, nextTime, series)
if call('EXISTS', prefix .. nextId) == 1 then return end

addDelayedJob({ marker, meta, lastId, delayed, completed, events }, {
  cmsgpack.pack({ prefix, nextId, name, now }), data,
  cmsgpack.pack({ delay = tonumber(delay), priority = tonumber(priority) }) })
call('HSET', prefix .. nextId, 'opts', options, 'rjk', series)
`,
);
