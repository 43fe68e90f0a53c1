import { expect, test } from 'vitest';
import { JOINED, useWorkbench } from '../workflow/support.js';

const bench = useWorkbench('grant all on trail, trail_n_seq to public');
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
