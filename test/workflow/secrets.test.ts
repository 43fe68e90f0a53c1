import { expect, test } from 'vitest';
import { useWorkbench } from './support.js';

const bench = useWorkbench('create table vault (key bytea check (false))');
const PEPPER = 'qzjxk-pepper';
const SECRET = "SECRET('PEPPER')";

test('a secret shows in no error of a task, a when or a link, nor by way of a variable', async () => {
  const cast = (value: string) => ({ sql: 'select :a::int', params: { a: value } });
  const inner = { workflow: 'inner', variables: { given: '' }, tasks: [{ name: 'cast', ...cast('$$given') }] };

  const run = await bench.run(
    {
      variables: { key: '' },
      tasks: [
        { name: 'keep', assign: { key: SECRET } },
        { name: 'variable', after: ['keep'], ...cast('$$key') },
        { name: 'inner', after: ['keep'], workflow: 'inner', set: { given: '$$key' } },
        { name: 'detail', sql: 'insert into vault values (:a::text::bytea)', params: { a: SECRET } },
        { name: 'guarded', when: `VALUE(${SECRET}) > 0`, sql: 'select 1' },
        { name: 'linked', after: [{ task: 'variable', on: 'failure', if: `VALUE(${SECRET}) > 0` }], sql: 'select 1' },
      ],
    },
    { env: { PEPPER }, files: { 'rowgate.yaml': { secrets: ['PEPPER'] }, 'workflows/inner.yaml': inner } },
  );

  expect(run.states).toMatchObject({ variable: 'FAILED', inner: 'FAILED', detail: 'FAILED', guarded: 'FAILED' });
  expect(run.links.find(({ to }) => to === 'linked')?.error).toContain('***');
  expect(JSON.stringify(run)).not.toMatch(new RegExp(`${PEPPER}|${Buffer.from(PEPPER).toString('hex')}`));
});
