import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { EMPLOYEE, STAFF } from '../checks/workshop.js';
import { createSite, type Site } from '../support/site.js';
import { until } from '../support/wait.js';

let site: Site;
afterEach(() => site.remove());

const LOADED = 'select id, name from employee order by id';

test('an export is safe in a spreadsheet, and its mended rows load with their texts unchanged', async () => {
  const files = { 'staff.csv': 'id,name,salary\n1,=1+1,-5\n2,007,5,extra\n' };
  site = await createSite({ schema: STAFF, types: [{ type: 't', ...EMPLOYEE }], files });

  const run = await site.cli(['run', 't', 'staff.csv']);
  expect(run).toMatchObject({ code: 1, stdout: expect.stringMatching(/check pay +1 +line 2 +Salary -5 is not/) });

  await site.cli(['rejected', 'export', '--type', 't', '--out', 'out.csv']);
  const exported = await readFile(join(site.dir, 'out.csv'), 'utf8');
  expect(exported).toContain(`,1,"'=1+1","'-5",`);
  expect(exported).toContain(`,2,"'007",5,`);

  await site.write('out.csv', exported.replace(`"'-5"`, '5').replace(/,"Line 3 [^"]*",csv/, ',,csv'));
  expect(await site.cli(['rejected', 'edit', '--file', 'out.csv'])).toMatchObject({ code: 0 });
  expect(await site.cli(['recycle', 't'])).toMatchObject({ code: 0 });
  expect(await site.rows(LOADED)).toEqual([
    ['1', '=1+1'],
    ['2', '007'],
  ]);
});

test('the edits of a file apply in order, and one that is refused does not stop the others', async () => {
  const files = {
    'staff.csv': 'id,name,salary\n1,Ann,-5\n2,Bob,-6\n3,Cy,-7\n',
    'mended.csv': '#rejected,salary\n1,5\n99,5\nx,5\n2,many\n3,-7\n1,8\n',
  };
  site = await createSite({ schema: STAFF, types: [{ type: 't', ...EMPLOYEE }], files });
  await site.cli(['run', 't', 'staff.csv']);

  const { code, stdout } = await site.cli(['rejected', 'edit', '--file', 'mended.csv', '--json']);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toEqual({
    changed: 3,
    problems: [
      expect.stringMatching(/^Row 99 was not changed: There is no rejected row/),
      expect.stringMatching(/^Row x was not changed: "x" is not the id/),
      expect.stringMatching(/^Row 2 will be rejected again/),
    ],
  });
  expect(await site.rows(`select data ->> 'salary', edited::text from rowgate.rejections order by id`)).toEqual([
    ['8', 'true'],
    ['many', 'true'],
    ['-7', 'false'],
  ]);
  expect(await site.rows(`select sum(affected) from rowgate.audit_log where action = 'mend'`)).toEqual([['3']]);
});

test('a worker recycles on its schedule', async () => {
  site = await createSite({
    broker: 'bullmq',
    schema: STAFF,
    types: [{ type: 't', ...EMPLOYEE, recycle: { every: '1s' } }],
  });
  await site.startWorker();
  await site.publish('t', [{ id: 'a', body: { id: 1, name: 'Ann', departmentId: 20 } }]);

  const dead = async () => (await site.rows('select from rowgate.dead_letters')).length;
  await until('the message is dead', async () => (await dead()) === 1);
  await site.sql('insert into department values (20)');
  await until('the dead letter is resolved', async () => (await dead()) === 0);
  expect(await site.rows(LOADED)).toEqual([['1', 'Ann']]);
});
