import { expect, onTestFinished, test } from 'vitest';
import { parseType } from '../../../src/definition/parse-type.js';
import { describeTrace } from '../../../src/origins/trace/describe-trace.js';
import { traceMessage } from '../../../src/origins/trace/trace-message.js';
import { openDatabase } from '../../../src/postgres/database.js';
import { createDatabase } from '../../support/database.js';
import { describeWith } from '../../support/servers.js';

const TYPE = `
type: t
source:
  fields: { k: text, n: decimal, pin: { type: text, sensitive: true }, items: { list: integer } }
checks: [{ name: known, condition: k <> 'bad' }]
variables: { twice: n * 2 }
steps:
  - { name: find, seek: a, match: { k: k, n: { gte: 0 } }, on: { one: { goto: raise } } }
  - { name: add, insert: a, set: { k: k, n: $$twice, note: "'pin ' & SUBSTITUTE(pin, ' ', '')" }, on: { one: { transaction: commit } } }
  - { name: raise, when: ROWCOUNT($find) = 1, update: a, match: { k: k }, set: { n: $target.n + n } }
  - name: each
    forEach: items
    steps:
      - { name: call, script: echo, params: { item: item } }
      - { name: store, sql: insert into b values (:item), params: { item: $call.item } }
  - { name: tell, publish: other, body: { k: k } }
`;

describeWith(['postgres'], 'a trace', () => {
  async function trace(body: string) {
    const database = await createDatabase(`create table a (k text primary key, n numeric, note text);
      insert into a values ('old', 1); create table b (item int check (item > 0))`);
    const db = openDatabase(database.url, { schema: 'rowgate' });
    onTestFinished(() => db.close().then(database.drop));

    const type = parseType(TYPE, { extensions: { scripts: { echo: (params) => params } } });
    const result = await traceMessage(db, type, Buffer.from(body));

    expect(await database.rows('select k, n, (select count(*) from b) from a')).toEqual([['old', '1', '0']]);
    expect(JSON.parse(JSON.stringify(result))).toEqual(result);
    return result;
  }

  test("shows each step's values, outcome and action, and undoes even a commit", async () => {
    const result = await trace('[{"k":"new","n":9007199254740993,"pin":"sesame","items":[7]},{"k":"old","n":2}]');

    expect(JSON.stringify(result)).not.toMatch(/sesame/i);
    expect(describeTrace(result).join('\n')).toContain('raise: update a -> skipped, continue');
    expect(result).toMatchObject({ status: 'success', reason: null });
    expect(result.rows[0]?.steps).toMatchObject([
      { step: 'find', values: { match: { k: '"new"', 'n gte': '0' } }, outcome: 'zero', action: 'continue' },
      { step: 'add', values: { insert: { n: '18014398509481986', note: '"pin ***"' } }, transaction: 'commit' },
      { step: 'raise', outcome: null },
      { step: 'each', outcome: 'one' },
      { step: 'call', iteration: [1], values: { params: { item: '7' }, result: { item: '7' } } },
      { step: 'store', values: { params: { item: '7' } } },
      { step: 'tell', values: { body: { k: '"new"' } } },
    ]);
    expect(result.rows[1]?.steps.slice(0, 2)).toMatchObject([
      { action: 'goto raise' },
      { values: { set: { n: '3' } } },
    ]);
  });

  test('shows the values of a step that failed, and what that undid', async () => {
    const { status, rows } = await trace('[{"k":"old","n":2,"items":[0]},{"k":"bad"}]');

    expect(status).toBe('failed');
    expect(rows[0]?.steps.filter(({ undone }) => undone)).toMatchObject([{ step: 'raise' }]);
    expect(rows[0]?.steps.at(-1)).toMatchObject({
      values: { params: { item: '0' } },
      outcome: 'failure',
      action: 'nextRow',
    });
    expect(rows[0]?.errors).toMatchObject([{ step: 'store', code: '23514' }]);
    expect(rows[1]).toMatchObject({ rejected: true, steps: [] });
  });

  test('masks what a formula made of a sensitive value', async () => {
    const { rows } = await trace('{"k":"new","n":1,"pin":"open sesame"}');
    expect(rows[0]?.steps[1]?.values.insert?.note).toBe('"pin ***"');
  });

  test('says why a body cannot be read', async () => {
    expect(await trace('{')).toMatchObject({ status: 'failed', reason: expect.stringContaining('JSON'), rows: [] });
  });
});
