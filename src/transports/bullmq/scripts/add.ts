import { bullFunction, defineScript } from './script.js';

/** Arguments, four for each job: name, options, body, and the job's data if the body is not JSON (else ''). */
export const ADD = defineScript(
  'rowgateAdd',
  bullFunction('addStandardJob', 9),
  `
local bullKeys = { wait, paused, meta, lastId, completed, delayed, active, events, marker }
local noOptions = cmsgpack.pack({})

for i = 3, #ARGV, 4 do
  local name, options, body, data = ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  local id = addStandardJob(bullKeys, { cmsgpack.pack({ prefix, '', name, now }), data == '' and body or data, noOptions })

  -- Written as text, because Lua's JSON would round the numbers in the headers.
  call('HSET', prefix .. id, 'opts', options)
  if data ~= '' then call('HSET', prefix .. id, 'rowgateBody', body) end
end
`,
);
