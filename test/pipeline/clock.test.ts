import { describe, test } from 'vitest';
import { csv, workshops } from '../checks/workshop.js';
import { expectRising, times, trigger } from './support.js';

const setUp = workshops();
const source = { fields: { k: 'text', v: 'integer' } };
const TABLES = `create table meters (k text primary key, v int); insert into meters values ('a', 0);
  create table readings (n serial, v int, at timestamptz default now());`;
const SET = { name: 'set', update: 'meters', match: { k: 'k' }, set: { v: 'v' } };
const ADD = { name: 'add', insert: 'readings', set: { v: 'v' } };
const NOTE = 'insert into readings (v, at) values (new.v, current_timestamp)';

const WAYS = {
  'a default': { schema: '', steps: [SET, ADD] },
  'a trigger': { schema: trigger('note', 'after update', 'meters', NOTE), steps: [SET] },
  'a trigger that stamps the row': {
    schema: trigger('stamp', 'before insert', 'readings', 'new.at = transaction_timestamp()'),
    steps: [SET, ADD],
  },
  'a stamp that another trigger copies': {
    schema: `alter table meters add at timestamptz; ${trigger('stamp', 'before update', 'meters', 'new.at = now()')}
      ${trigger('note', 'after update', 'meters', 'insert into readings (v, at) values (new.v, new.at)')}`,
    steps: [SET],
  },
  'dynamic SQL': {
    schema: trigger('note', 'after update', 'meters', "execute 'insert into readings (v) values ($1)' using new.v"),
    steps: [SET],
  },
  'an sql step': {
    schema: '',
    steps: [SET, { name: 'add', sql: 'insert into readings (v, at) values (:v, now())', params: { v: 'v' } }],
  },
};
const BODIES = times(8, (v) => ({ k: 'a', v }));

describe.each(Object.entries(WAYS))('the time that %s gives rises', (way, { schema, steps }) => {
  const type = { source, steps };

  test('from message to message, and from row to row of a message or a file', async () => {
    const { send, run, rows } = await setUp(TABLES + schema, { type });
    await send(BODIES);
    await send([times(8, (n) => ({ k: 'a', v: 8 + n })), { k: 'a', v: 17 }]);
    await run(csv('k,v', 8, (n) => `a,${17 + n}`));
    await expectRising(rows, 'readings', 'v', 25);
  });

  // Code that cannot be read runs between workers as any concurrent client's would.
  test.runIf(way !== 'dynamic SQL')('between two workers', async () => {
    const named = { type: { ...type, id: 'v' } };
    const first = await setUp(TABLES + schema, named);
    const second = await first.define(named);
    await Promise.all([first.send(BODIES), second.send(times(8, (n) => ({ k: 'a', v: -n })))]);
    await expectRising(first.rows, 'readings', 'n', 16);
  });
});

test.each([
  ['a default', ''],
  ['a trigger', trigger('stamp', 'before insert', 'readings', 'new.at = now()')],
])('the time that %s gives rises for messages that share nothing but their key', async (_, schema) => {
  const { send, rows } = await setUp(TABLES + schema, { type: { source, key: 'k', steps: [ADD] } });
  await send(BODIES);
  await expectRising(rows, 'readings', 'v', 8);
});
