import { defineScript, GIVE_BACK_ALL } from './script.js';

const FIND_HOLDER = `
trimEvents()
local holder = call('GET', leader)
`;

/** Keeps the queue for a consumer, or gives it one that nobody has. Arguments: its name, and for how long. */
export const LEAD = defineScript(
  'rowgateLead',
  GIVE_BACK_ALL,
  FIND_HOLDER,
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
  FIND_HOLDER,
  `
if holder == ARGV[3] then
  giveBackAll()
  call('DEL', leader)
end
`,
);
