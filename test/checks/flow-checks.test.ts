import { expect, test } from 'vitest';
import { csv, EMPLOYEE, STAFF, workshops } from './workshop.js';

const setUp = workshops();
const LOADED = 'select id from employee order by id';

test('a key is unique within its own message, and each broken check has an entry', async () => {
  const { send, rows } = await setUp(STAFF, { type: EMPLOYEE });
  const last = [{ id: 1 }, { id: 2 }, { id: 2, salary: -1, departmentId: 20 }, { name: 'no key' }, { name: 'none' }];

  expect(await send([{ id: 1 }, last])).toEqual(['succeeded', 'dead']);
  expect(await rows(LOADED)).toEqual(['1', '1', '', '']);
  expect(await rows('select row_number, check_name, message from rowgate.errors order by 1, 2')).toEqual([
    '2|pk|Check "pk": several rows have id 2',
    '3|department|Check "department": department has no matching row for id 20',
    '3|pay|Salary -1 is not positive',
    '3|pk|Check "pk": several rows have id 2',
  ]);
  expect(await rows('select check_name, table_name, error_count from rowgate.check_summary order by 1')).toEqual([
    'department|department|1',
    'pay||1',
    'pk||2',
  ]);
});

test('a replayed row may not repeat the key that a mended row of its message has loaded', async () => {
  const { admin, send, sql, work, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await send([
    [
      { id: 1, salary: -1 },
      { id: 2, departmentId: 20 },
    ],
  ]);
  const [id] = await rows('select id from rowgate.rejections where row_number = 1');
  await admin('editRejected', { id, set: { id: '2', salary: '1' } });
  await admin('recycleRejected', { type: 't', ids: [id] });

  await sql('insert into department values (20)');
  await admin('replayDead', { all: true });
  expect(await work()).toEqual(['dead']);
  expect(await rows(LOADED)).toEqual(['2']);
});

test('a reference sees what earlier messages of its batch have added and removed', async () => {
  const type = {
    source: { fields: { id: 'integer', parent: 'integer', drop: 'boolean' } },
    checks: [{ name: 'parent', references: 'node', match: { id: 'parent' } }],
    steps: [{ name: 'add', insert: 'node', set: { id: 'id' } }],
  };
  const adding = await setUp('create table node (id int primary key)', { type });
  const chain = [{ id: 1 }, { id: 2, parent: 1 }, { id: 3, parent: 4 }, { id: 4, parent: 2 }];
  expect(await adding.send(chain)).toEqual(['succeeded', 'succeeded', 'dead', 'succeeded']);

  const steps = [{ name: 'drop', delete: 'node', match: { id: 'id' } }];
  const removing = await setUp('create table node as select generate_series(1, 2) id', { type: { ...type, steps } });
  expect(await removing.send([{ id: 1 }, { id: 2, parent: 1 }])).toEqual(['succeeded', 'dead']);
});

test('a value that no row of the referenced column could have breaks the check and nothing else', async () => {
  const schema = `${STAFF}; create type grade as enum ('a', 'b'); create table grades as select 'a'::grade as grade`;
  const checks = [
    { name: 'grade', references: 'grades', match: { grade: 'name' } },
    { name: 'share', condition: '1 / id > 0' },
  ];
  const { run, rows } = await setUp(schema, { type: { ...EMPLOYEE, checks } });

  await run('id,name\n1,a\n2,zzz\n3,b\n0,a\n');
  expect(await rows(LOADED)).toEqual(['1']);
  expect(await rows('select row_number, check_name from rowgate.errors order by 1')).toEqual([
    '2|grade',
    '3|grade',
    '4|share',
  ]);
});

test.each([
  [{ maxErrors: 2 }, ['1', '4']],
  [{ maxErrors: '50%' }, ['1', '4']],
  [{ maxErrors: 1 }, []],
  [{ maxErrors: '49.9%' }, []],
  [{ commit: 'message' }, []],
])('with %o, two bad rows of four leave %o, in a message and in a file', async (keys, loaded) => {
  const type = { ...EMPLOYEE, ...keys };
  const queued = await setUp(STAFF, { type });
  await queued.send([[{ id: 1 }, { id: 2, salary: 0 }, { id: 'x' }, { id: 4 }]]);
  expect(await queued.rows(LOADED)).toEqual(loaded);
  expect(await queued.rows('select row_number from rowgate.rejected_rows order by 1')).toEqual(['2', '3']);

  const filed = await setUp(STAFF, { type });
  expect(await filed.run('id,salary\n1,1\n2,0\nx,1\n4,1\n')).toMatchObject({ status: 'failed', rejected: 2 });
  expect(await filed.rows(LOADED)).toEqual(loaded);
  expect(await filed.rows('select line from rowgate.rejected_rows order by 1')).toEqual(['3', '4']);
});

test('the first and the last row of a long file are both rejected for sharing a key', async () => {
  const { run, rows } = await setUp(STAFF, { type: EMPLOYEE });
  const summary = await run(csv('id', 3000, (number) => (number === 3000 ? '1.0' : String(number))));

  expect(summary).toMatchObject({
    loaded: 2998,
    causes: [{ cause: 'check pk', first: [{ line: 2 }, { line: 3001 }] }],
  });
  expect(await rows('select count(*) from rowgate.load_breaches')).toEqual(['0']);
});

test('a constraint that Postgres enforces is counted like a check', async () => {
  const schema = `${STAFF}; alter table employee add constraint short check (length(name) < 4)`;
  const { run, rows } = await setUp(schema, { type: { ...EMPLOYEE, checks: [] } });

  await run('id,name\n1,Ann\n2,Robert\n');
  expect(await rows('select control, check_name, kind, error_count from rowgate.check_summary')).toEqual([
    'flow|short|condition|1',
  ]);
});

test.each([
  [{ checks: [{ name: 'a', unique: ['idd'] }] }, 'Unknown field "idd". Did you mean "id"?'],
  [{ checks: [{ name: 'a' }] }, 'needs one of unique'],
  [{ checks: [{ name: 'a', references: 'department' }] }, 'needs a "match"'],
  [{ checks: [{ name: 'a', condition: '$add.id > 0' }] }, 'before any step runs'],
  [{ checks: [{ name: 'a', references: 'departmnt', match: { id: 'id' } }] }, 'Did you mean "department"?'],
  [{ maxErrors: '120%' }, 'such as 5%'],
  [{ afterLoad: ['x'] }, 'Unknown static check "x"'],
  [{ source: { ...EMPLOYEE.source, afterRow: 'delete' } }, 'goes only with "table"'],
])('%j is refused', async (keys, message) => {
  const running = setUp(STAFF, { type: { ...EMPLOYEE, ...keys } }).then(({ run }) => run('id\n1\n'));
  await expect(running).rejects.toThrow(message);
});
