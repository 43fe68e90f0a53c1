import { join } from 'node:path';
import { expect, test } from 'vitest';
import { csv } from '../checks/workshop.js';
import { folderWith } from '../definition/support.js';
import { JOINED, useWorkbench } from '../workflow/support.js';
import { times, trigger } from './support.js';

const bench = useWorkbench(`
  grant all on trail, trail_n_seq to public;
  create table noted (n int);
  ${trigger('unread', 'before insert', 'noted', `execute 'insert into trail (what) select current_setting(''app.who'')'`)}`);

test('a joined load whose step takes a role keeps its records, and leaves the role to no other task', async () => {
  const load = {
    type: 'load',
    source: { query: 'select 1 as n', fields: { n: 'integer' } },
    steps: [
      { name: 'become', sql: 'set local role pg_monitor' },
      { name: 'note', sql: 'insert into trail (what) values (current_user)' },
    ],
  };
  const tasks = [
    { name: 'load', run: 'load', ...JOINED },
    { name: 'next', sql: 'insert into trail (what) select current_user = session_user', after: ['load'], ...JOINED },
  ];
  await bench.run({ tasks }, { files: { 'types/load.yaml': load } });
  expect(await bench.trail()).toEqual(['pg_monitor', 'true']);
});

test('a joined load whose rows each run alone leaves alone what the tasks before it have set', async () => {
  const load = {
    type: 'load',
    source: { fields: { n: 'integer' } },
    steps: [{ name: 'note', insert: 'noted', set: { n: 'n' } }],
  };
  const file = join(await folderWith({ 'rows.csv': csv('n', 6, String) }), 'rows.csv');
  const tasks = [
    { name: 'set', sql: `set local app.who = 'me'`, ...JOINED },
    { name: 'load', run: 'load', file, after: ['set'], ...JOINED },
  ];
  await bench.run({ tasks }, { files: { 'types/load.yaml': load } });
  expect(await bench.trail()).toEqual(times(6, () => 'me'));
});
