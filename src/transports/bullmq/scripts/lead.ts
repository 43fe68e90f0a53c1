import { defineScript, GIVE_BACK } from './script.js';

const GIVE_BACK_ALL = `
${GIVE_BACK}

-- Newest first, so that the oldest ends up at the head of the queue.
local function giveBackAll()
  for _, id in ipairs(call('LRANGE', active, 0, -1)) do
    call('DEL', prefix .. id .. ':lock')
    giveBack(id, '0')
  end
end

trimEvents()
local holder = call('GET', leader)
`;

/** Keeps the queue for a consumer, or gives it one that nobody has. Arguments: its name, and for how long. */
export const LEAD = defineScript(
  'rowgateLead',
  GIVE_BACK_ALL,
  `
if holder and holder ~= ARGV[3] then return 0 end
if not holder then giveBackAll() end

call('SET', leader, ARGV[3], 'PX', ARGV[4])
return 1
`,
);

/** Argument: the consumer's name. */
export const RESIGN = defineScript(
  'rowgateResign',
  GIVE_BACK_ALL,
  `
if holder == ARGV[3] then
  giveBackAll()
  call('DEL', leader)
end
`,
);
