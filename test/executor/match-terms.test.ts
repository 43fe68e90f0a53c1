import { beforeAll, expect, test } from 'vitest';
import { unindexedLookups } from '../../src/plan/explain/explain-plan.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';

describeWith(['postgres'], 'the values that a step sends', () => {
  const target = useTarget();
  const { type, run, column } = target;
  const sql = (text) => target.database.sql(text);
  const errorsOf = ({ name }) =>
    column(`select message from rowgate.errors where type = '${name}' order by message_id`);

  beforeAll(() =>
    sql(`create table things (n smallint, code text, day date);
      insert into things values (-2, 'a', '2027-01-01'), (-1, 'b,"\\', '2027-01-02'), (1, 'NULL', null), (2, null, null);
      create table found (k text, n int)`),
  );

  /** The `n` of the rows that the step finds for each value. Run alone and in a batch, it must find the same. */
  async function find(step, docs) {
    const note = { name: 'note', insert: 'found', set: { k: 'k', n: 'item.n' } };
    const each = { name: 'each', forEach: '$find', steps: [note] };
    const finder = type([{ name: 'find', ...step, on: { success: { then: 'continue' } } }, each]);
    const bodies = docs.map((doc, index) => ({ k: `${finder.name} ${index}`, doc }));

    await run(finder, bodies);
    for (const [index, body] of bodies.entries()) await run(finder, [{ ...body, k: `${body.k} alone` }], 100 + index);
    expect(await errorsOf(finder)).toEqual([]);

    const foundFor = async (k) => (await column(`select n from found where k = '${k}' order by n`)).map(Number);
    const together = await Promise.all(bodies.map(({ k }) => foundFor(k)));
    expect(await Promise.all(bodies.map(({ k }) => foundFor(`${k} alone`)))).toEqual(together);
    return together;
  }

  const seek = (match, docs) => find({ seek: 'things', match }, docs);

  test('"in" finds the rows that equal an element', async () => {
    const lists = [['a', 'b,"\\'], ['NULL'], [null, 'a'], [], null];
    expect(await seek({ code: { in: 'doc' } }, lists)).toEqual([[-2, -1], [1], [-2], [], []]);
    expect(await seek({ n: { in: { value: [2, '1'] } } }, [0])).toEqual([[1, 2]]);
  });

  test('"notIn" finds the others, but no NULL, and nothing for a list that is NULL', async () => {
    const lists = [['a', 'b,"\\'], [], null];
    expect(await seek({ code: { notIn: 'doc' } }, lists)).toEqual([[1], [-2, -1, 1], []]);
  });

  test('"notIn" deletes nothing for a list with a NULL, or for what is no list', async () => {
    const pruner = type([{ name: 'prune', delete: 'things', match: { code: { notIn: 'doc' } }, multiple: true }]);

    expect(await run(pruner, [{ doc: ['a', null] }, { doc: 'a' }])).toEqual(['dead', 'dead']);
    expect(await errorsOf(pruner)).toEqual([
      expect.stringContaining('Element 2 of the list for "notIn" is NULL'),
      expect.stringContaining('"notIn" needs a list'),
    ]);
    expect(await column('select count(*) from things')).toEqual(['4']);
  });

  test('in a batch, each message prunes its own rows, in the order of arrival', async () => {
    await sql('create table tags (k text, tag text, primary key (k, tag))');
    const replacer = type([
      { name: 'prune', delete: 'tags', match: { k: 'k', tag: { notIn: 'items' } }, multiple: true },
      {
        name: 'each',
        forEach: 'items',
        steps: [{ name: 'save', upsert: 'tags', match: { k: 'k', tag: 'item' }, set: { k: 'k' } }],
      },
    ]);
    const bodies = ['x a b', 'y a b', 'x b c', 'y', 'z a', 'x c d'].map((text) => text.split(' '));

    await run(
      replacer,
      bodies.map(([k, ...items]) => ({ k, items })),
    );
    expect(await column('select k || tag from tags order by 1')).toEqual(['xc', 'xd', 'za']);
  });

  test.each([
    ['gt', [[2], [-1, 1, 2], [2], []]],
    ['gte', [[2], [-1, 1, 2], [1, 2], []]],
    ['lt', [[-2, -1, 1], [-2], [-2, -1], [-2, -1, 1, 2]]],
    ['lte', [[-2, -1, 1], [-2], [-2, -1, 1], [-2, -1, 1, 2]]],
  ])('"%s" on an integer takes a fraction, and a number that the column could not hold', async (operator, expected) => {
    expect(await seek({ n: { [operator]: 'doc' } }, [1.5, -1.5, 1, 100_000])).toEqual(expected);
  });

  test('a bound on a date takes a time of day', async () => {
    const bounds = ['2027-01-02', '2027-01-02T08:00:00Z', '2027-01-02T00:30:00+01:00'];
    expect(await seek({ day: { lt: 'doc' } }, bounds)).toEqual([[-2], [-2, -1], [-2]]);
  });

  test.each([
    'select n from things where code = ANY ( :doc )',
    'select n from things join unnest(:doc::character varying(9)[]) code using (code)',
    'select n from things where array[code] <@ cast(:doc as pg_catalog.text[])',
    'select n from things where :doc::jsonb ? code',
    'select n from things where code = any (select jsonb_array_elements_text(:doc))',
  ])('a list reaches "%s"', async (text) => {
    const lists = [['a', 'b,"\\'], [], null];
    expect(await find({ sql: text, params: { doc: 'doc' } }, lists)).toEqual([[-2, -1], [], []]);
  });

  test('a match that no index serves earns a warning, and a list or a bound can use one', async () => {
    await sql('create table shelves (id int primary key, day date unique, label text)');
    const matches = [{ id: { in: 'items' } }, { id: { gt: 'v' } }, { day: { lt: 'NOW()' } }, { label: 'k' }];
    const seeker = type(matches.map((match, index) => ({ name: `s${index}`, seek: 'shelves', match })));

    expect(await unindexedLookups(target.db, await loadPlan(target.db, seeker))).toMatchObject([
      { message: expect.stringContaining('"s3" looks up shelves by label') },
    ]);
  });

  test('the error of a type with a sensitive field does not quote the refused row', async () => {
    await sql('create table cards (digits text unique, v int constraint positive check (v > 0))');
    const steps = [{ name: 'add', insert: 'cards', set: { digits: "SUBSTITUTE(k, '-', '')", v: 'v' } }];
    const secret = type(steps, { source: { fields: { k: { type: 'text', sensitive: true }, v: 'integer' } } });
    const open = type(steps);

    await run(
      secret,
      [0, 1, 2].map((v) => ({ k: '4111-2222', v })),
    );
    await run(open, [{ k: '4111-2222', v: 0 }]);
    expect(await errorsOf(secret)).toEqual([
      expect.stringContaining('"positive"'),
      expect.stringContaining('cards_digits_key'),
    ]);
    expect((await errorsOf(secret)).join()).not.toContain('4111');
    expect(await errorsOf(open)).toEqual([expect.stringContaining('Failing row contains (41112222, 0)')]);
  });
});
