import { DELETE_JOBS, REMOVAL_RULE } from './script.js';

/** How many completed jobs with no `removeOnComplete` are kept, for BullMQ's dashboards. */
const COMPLETED_KEPT = 1000;

/** Defines `complete(ids, tokens)`: what BullMQ's moveToFinished does, shared between jobs. Needs `FINISH`. */
export const COMPLETE = `
${DELETE_JOBS}
${REMOVAL_RULE}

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

-- The list "trimmable" has an entry "TIME:ID" for each job that was completed with no rule, newest first.
local function trimCompleted(entries)
  local surplus = call('LPUSH', trimmable, unpack(entries)) - ${COMPLETED_KEPT}
  if surplus <= 0 then return end

  local times, ids, doomed = {}, {}, {}
  for i, entry in ipairs(call('RPOP', trimmable, surplus)) do times[i], ids[i] = string.match(entry, '^(%d+):(.*)') end
  -- An id may since have been given to another job, with a rule of its own.
  for i, time in ipairs(call('ZMSCORE', completed, unpack(ids))) do
    if tonumber(time) == tonumber(times[i]) then doomed[#doomed + 1] = ids[i] end
  end
  deleteJobs(completed, doomed)
end

local function complete(ids, tokens)
  local locks = {}
  for i, id in ipairs(ids) do locks[i] = prefix .. id .. ':lock' end
  local holders = call('MGET', unpack(locks))

  local shared, scored, doomedKeys, alone, isRuleApplied = {}, {}, {}, {}, {}
  local ruleless, entryStart = {}, now .. ':'

  local function completeShared(i, attemptsMade, isRemoved)
    local id, job = ids[i], prefix .. ids[i]
    shared[#shared + 1], doomedKeys[#doomedKeys + 1] = id, locks[i]

    if isRemoved then
      addKeysOf(job, doomedKeys)
    else
      call('HSET', job, 'returnvalue', 'null', 'finishedOn', now, 'atm', attemptsMade and attemptsMade + 1 or '1')
      scored[#scored + 1], scored[#scored + 2] = now, id
    end
    call('XADD', events, '*', 'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
  end

  for i, id in ipairs(ids) do
    if holders[i] == tokens[i] then
      local parent, deduplication, options, attemptsMade =
        unpack(call('HMGET', prefix .. id, 'parentKey', 'deid', 'opts', 'atm'))
      local rule = removalRule(options, '"removeOnComplete"')
      if not rule then ruleless[#ruleless + 1] = entryStart .. id end

      if parent or deduplication then
        alone[#alone + 1] = i
      elseif rule == 'true' or rule == '0' then
        completeShared(i, attemptsMade, true)
      elseif not rule or isRuleApplied[rule] then
        completeShared(i, attemptsMade, false)
      else
        -- A rule that keeps a count or an age trims the whole set, so one job can apply it for all that share it.
        isRuleApplied[rule] = not string.find(rule, '"count":0') and not string.find(rule, '"limit"')
        alone[#alone + 1] = i
      end
    end
  end

  if #shared > 0 then
    call('DEL', unpack(doomedKeys))
    if #scored > 0 then call('ZADD', completed, unpack(scored)) end
    removeFromActive(shared)
    if call('EXISTS', wait, active, prioritized) == 0 then call('XADD', events, '*', 'event', 'drained') end
  end
  for _, i in ipairs(alone) do completeAlone(ids[i], tokens[i]) end
  if #ruleless > 0 then trimCompleted(ruleless) end
end
`;
