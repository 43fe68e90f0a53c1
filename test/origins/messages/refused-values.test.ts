import { expect, test } from 'vitest';
import { useJobs } from './jobs-site.js';

const site = useJobs();

test('an error does not show what a formula made of a sensitive value', async () => {
  await site.database.sql('create table typed (address inet, amount int)');
  const sets = [{ address: 'RIGHT(k, 6)' }, { amount: 'RIGHT(k, 6)' }, { amount: 'VALUE(MID(k, 3, 12))' }];
  const t = await site.subject({
    source: { fields: { what: 'text', k: { type: 'text', sensitive: true } } },
    steps: sets.map((set, n) => ({ name: `add${n}`, insert: 'typed', set, on: { failure: { then: 'continue' } } })),
  });

  await t.run(t.job({ what: 'a', k: 'DE123456789012secret' }));
  expect(await t.own('errors', 'message')).toEqual([
    'Column "amount": "***" is not an integer.',
    'Column "amount": *** is out of range for the type integer.',
    'invalid input syntax for type inet: "***"',
  ]);
});

test('a value that raises an internal error does not hold up its type', async () => {
  await site.database.sql(`create procedure parse(what text) language plpgsql as $$
    begin if what = 'b' then raise 'parse error' using errcode = 'XX000'; end if; end $$`);
  const t = await site.subject({ steps: [{ name: 'call', sql: 'call parse(:what)', params: { what: 'what' } }] });

  expect(await t.run(...['a', 'b', 'c'].map((what) => t.job({ what })))).toEqual(['succeeded', 'dead', 'succeeded']);
  expect(await t.own('dead_letters', 'reason')).toEqual([expect.stringContaining('parse error')]);
});

test("the user's own SQL, log texts and check messages do not show what a formula made of a sensitive value", async () => {
  await site.database.sql(`create procedure refuse(iban text) language plpgsql as $$
    begin raise 'No account %', iban; end $$`);
  const t = await site.subject({
    source: { fields: { what: 'text', k: { type: 'text', sensitive: true } } },
    checks: [{ name: 'known', condition: "what <> 'b'", message: "Unknown {SUBSTITUTE(k, ' ', '-')}" }],
    steps: [
      {
        name: 'call',
        sql: 'call refuse(:iban)',
        params: { iban: "SUBSTITUTE(k, ' ', '')" },
        on: { failure: { log: '{ERRORMSG($call)}, ending {RIGHT(k, 4)}', endJob: 'failed' } },
      },
    ],
  });

  await t.run(...['a', 'b'].map((what) => t.job({ what, k: 'DE12 3456 7890' })));
  const told = ['No account ***, ending 7890', 'Unknown ***'];
  expect(await t.own('errors', 'distinct message')).toEqual(told);
  expect(await t.own('dead_letters', 'reason')).toEqual([told[0], `Row 1 was rejected: ${told[1]}`]);
});
