import { beforeEach, describe, expect, test } from 'vitest';
import { claimJobs } from '../../../src/origins/messages/claim-jobs.js';
import { storeJobs } from '../../../src/origins/messages/store-jobs.js';
import { TypeRunner } from '../../../src/origins/messages/type-runner.js';
import { Records } from '../../../src/store/messages/records.js';
import { Unacknowledged } from '../../../src/store/unacknowledged.js';
import { runToTheEnd } from '../../support/run-type.js';
import { until } from '../../support/wait.js';
import { FLAKY, gate, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();
const NO_ID = { id: undefined, queue: '' };
const AGAIN = { ...NO_ID, redelivered: true };

// Acknowledgements are counted by queue.
beforeEach(({ task }) => {
  NO_ID.queue = AGAIN.queue = task.id;
});

test('an id that has succeeded or is dead changes nothing when it comes again, in the same batch or later', async () => {
  const t = await site.subject();
  const batch = () => [t.job({ what: 'a' }), t.job({ what: 'bad' }), t.job({ what: 'a' })];

  expect(await t.run(...batch())).toEqual(['succeeded', 'dead', 'duplicate']);
  expect(await t.run(...batch())).toEqual(['duplicate', 'duplicate', 'duplicate']);
  expect(await t.run(t.job({ what: 'bad' }, { redelivered: true }))).toEqual(['dead']);
  expect(await t.trail()).toEqual(['a']);
  expect(await t.own('errors', 'message_id')).toEqual(['bad']);
});

test('workers that hold the same messages, in any order, apply each once', async () => {
  const t = await site.subject();
  const batch = () => Array.from({ length: 200 }, (_, n) => t.job({ what: `m${n}` }));

  await Promise.all([t.run(...batch()), t.run(...batch().reverse()), t.run(...batch())]);
  expect(await t.trail()).toHaveLength(200);
});

test('a repeat is noticed after thousands of new ids', async () => {
  const t = await site.subject();
  const runner = new TypeRunner(site.db, t.type);
  const batch = (first, length) => Array.from({ length }, (_, n) => t.job({ what: `m${first + n}` }));

  await runToTheEnd(runner, batch(0, 2000));
  await runToTheEnd(runner, batch(2000, 200));
  expect(await runToTheEnd(runner, batch(2199, 200))).toEqual(['duplicate', ...Array(199).fill('succeeded')]);
  expect(await t.trail()).toHaveLength(2399);
});

test("a broker's id with another body is a dead letter, unless the broker reused the id", async () => {
  const t = await site.subject();
  const jobs = [{}, {}, { idScope: '1700' }].map((more, n) => t.job({ what: `v${n}` }, { id: '1', ...more }));

  expect(await t.run(...jobs)).toEqual(['succeeded', 'dead', 'succeeded']);
  expect(await t.trail()).toEqual(['v0', 'v2']);
  expect(await t.own('dead_letters', 'message_id, reason')).toEqual([expect.stringMatching(/^1 .*another body/)]);
});

test('so is one that is stored together with the first', async () => {
  const t = await site.subject();
  await storeJobs(site.db, t.type, [t.job({ what: 'a' }), t.job({ what: 'b' }, { id: 'a' }), t.job({ what: 'a' })]);
  await t.drain();

  expect(await t.trail()).toEqual(['a']);
  expect(await t.statuses()).toEqual(['a dead 0', 'a succeeded 1']);
});

test("the id formula comes before the broker's id, unless it is NULL", async () => {
  const t = await site.subject({ id: 'k' });
  await t.run(t.job({ what: 'a', k: 'x' }), t.job({ what: 'b', k: 'x' }), t.job({ what: 'c' }));

  expect(await t.statuses()).toEqual(['c succeeded 1', 'x succeeded 1']);
});

test('ids that Postgres could not store as they are stay distinct', async () => {
  const t = await site.subject();
  const long = 'x'.repeat(9000);
  const ids = ['a\0', 'a\ud800', 'a\ufffd', 'a\u001f', '"\\,{', `${long}1`, `${long}2`];
  const batch = () => ids.map((id) => t.job({ what: 'w' }, { id }));

  expect(new Set(await t.run(...batch()))).toEqual(new Set(['succeeded']));
  expect(new Set(await t.run(...batch()))).toEqual(new Set(['duplicate']));
});

test('dead letters keep their bodies byte for byte', async () => {
  const t = await site.subject();
  const bodies = ['00ff', '', '7b00', '5c'];
  await t.run(...bodies.map((hex, n) => t.job({}, { id: `${n}`, body: Buffer.from(hex, 'hex') })));

  expect(await t.own('dead_letters', "message_id, encode(body, 'hex')")).toEqual(bodies.map((hex, n) => `${n} ${hex}`));
});

describe('with no id', () => {
  test('equal bodies are all applied, and only one redelivered after an equal one is in doubt', async () => {
    const t = await site.subject();
    await t.run(t.job({ what: 'a' }, NO_ID), t.job({ what: 'a' }, NO_ID));
    await t.run(t.job({ what: 'a' }, NO_ID), t.job({ what: 'a' }, AGAIN), t.job({ what: 'b' }, AGAIN));

    expect(await t.trail()).toEqual(['a', 'a', 'a', 'b']);
    expect(await t.own('dead_letters', 'reason')).toEqual([expect.stringContaining('has no id')]);
  });

  test('no more are in doubt than had committed unacknowledged, and one in doubt counts as such', async () => {
    const t = await site.subject();
    const equals = (length, incoming) => Array.from({ length }, () => t.job({ what: 'a' }, incoming));
    const first = equals(5, NO_ID);
    await t.run(...first);
    await new Unacknowledged(site.db.schema, t.type.name).remove(
      site.db,
      first.slice(2).map(({ key }) => key),
    );

    expect(await t.run(...equals(3, AGAIN))).toEqual(['dead', 'dead', 'succeeded']);
    expect(await t.run(...equals(4, AGAIN))).toEqual(['dead', 'dead', 'dead', 'succeeded']);
  });

  test('an equal body with other headers is another message, in whatever order they come', async () => {
    const t = await site.subject();
    await t.run(t.job({ what: 'a' }, { ...NO_ID, headers: { z: 1, n: 1 } }));

    const jobs = [2, 1].map((n) => t.job({ what: 'a' }, { ...AGAIN, headers: { n, z: 1 } }));
    expect(await t.run(...jobs)).toEqual(['succeeded', 'dead']);
  });

  test('one that is found in doubt but left for the next transaction is still in doubt then', async () => {
    const t = await site.subject();
    await t.run(t.job({ what: 'a' }, NO_ID));
    const job = t.job({ what: 'a' }, AGAIN);

    const records = new Records(site.db.schema, t.type.name);
    await site.db.transaction(async (transaction) => {
      await claimJobs(transaction, records, [job]);
      await records.unclaim(transaction, [job.key]);
    });
    expect(await t.run(job)).toEqual(['dead']);
  });

  test('a record of the last release, which counted no acknowledgements, puts an equal redelivery in doubt', async () => {
    const t = await site.subject();
    const job = t.job({ what: 'a' }, AGAIN);
    await site.database.sql(
      "insert into rowgate.message_records (type, key, status, attempts) values ($1, $2 || chr(31) || gen_random_uuid(), 'succeeded', 1)",
      [t.type.name, job.bodyHash],
    );

    expect(await t.run(job)).toEqual(['dead']);
  });

  test('a job that is run again, as after a link broke during its commit, is known', async () => {
    const t = await site.subject();
    const job = t.job({ what: 'a' }, NO_ID);

    expect([await t.run(job), await t.run(job)]).toEqual([['succeeded'], ['duplicate']]);
  });

  test('a redelivery waits for the worker that is still running the message', async () => {
    const { pass, reached, open } = gate();
    const t = await site.subject({ steps: [{ name: 'wait', script: 'pass' }, NOTE] }, { scripts: { pass } });

    const first = t.run(t.job({ what: 'a' }, NO_ID));
    await reached;
    const second = t.run(t.job({ what: 'a' }, AGAIN));
    const waiting = "select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    await until('the second worker waits', async () => (await site.database.sql(waiting)).rowCount);
    open();

    expect(await Promise.all([first, second])).toEqual([['succeeded'], ['dead']]);
  });

  test('one that the broker has taken back is left to its next worker', async () => {
    const t = await site.subject();
    await t.run(t.job({ what: 'a' }, { ...NO_ID, isLost: true }));
    await t.run(t.job({ what: 'a' }, AGAIN));

    expect(await t.trail()).toEqual(['a']);
    expect(await t.own('messages', 'status')).toEqual(['succeeded']);
  });

  test('one whose broker has gone silent is not run until it is known whether the broker still has it here', async () => {
    const t = await site.subject();
    const job = t.job({ what: 'a' }, { ...NO_ID, checkLink });
    let checks = 0;

    async function checkLink() {
      Object.assign(job.incoming, { isLost: ++checks > 1 });
      return checks > 1;
    }
    expect(await t.run(job)).toEqual(['duplicate']);
    expect(await t.trail()).toEqual([]);
  });

  test('a retry waits in Postgres, so that a crash before its acknowledgement cannot double it', async () => {
    const t = await site.subject();
    await t.run(t.job({ what: 'a', fails: 1 }, NO_ID));
    expect(await t.run(t.job({ what: 'a', fails: 1 }, AGAIN))).toEqual(['dead']);

    await t.drain();
    expect(await t.trail()).toEqual(['a']);
  });

  test('one that is redelivered after it was stored is not stored twice', async () => {
    const t = await site.subject();
    for (const incoming of [NO_ID, AGAIN]) await storeJobs(site.db, t.type, [t.job({ what: 'a' }, incoming)]);
    await t.drain();

    expect(await t.trail()).toEqual(['a']);
  });
});

test('an id formula that fails shows nothing of a sensitive value', async () => {
  const source = { fields: { what: { type: 'text', sensitive: true } } };
  const t = await site.subject({ id: "VALUE(SUBSTITUTE(what, ' ', ''))", source, steps: [NOTE] });

  const { refusal } = t.job({ what: 'DE89 3704 0044' });
  expect(refusal).toMatch(/^The formula of "id" failed: .*\*\*\*/);
  expect(refusal).not.toContain('3704');
});

describe('when the id formula changes', () => {
  const FORMULAS = [
    ['is added', {}, { id: 'k' }],
    ['is removed', { id: 'k' }, {}],
    ['is another', { id: 'k' }, { id: "k & '!'" }],
  ] as const;
  const body = { what: 'a', k: 'x' };

  test.each(FORMULAS)(
    'a message that was applied and not acknowledged is a duplicate if it %s',
    async (_, from, to) => {
      const before = await site.subject(from);
      const after = site.redefine(before.type.name, to);
      await before.run(before.job(body));

      const others = [after.job({ what: 'b', k: 'y' }, { redelivered: true })];
      expect(await after.run(after.job(body, { redelivered: true }), ...others)).toEqual(['duplicate', 'succeeded']);
      expect(await after.trail()).toEqual(['a', 'b']);
      expect(await after.statuses()).toHaveLength(2);
    },
  );

  test.each(FORMULAS)('a retry goes on from its journal if it %s', async (_, from, to) => {
    const keys = { commit: 'step', steps: [NOTE, { ...NOTE, name: 'last', when: FLAKY, set: { what: "'last'" } }] };
    const before = await site.subject({ ...keys, ...from });
    const after = site.redefine(before.type.name, { ...keys, ...to });
    const first = before.job({ ...body, fails: 1 });
    await before.run(first);
    await before.skipAhead();

    expect(await after.run(after.job({ ...body, fails: 1 }, { mark: first.mark }))).toEqual(['succeeded']);
    expect(await after.trail()).toEqual(['a', 'last']);
    expect(await after.own('messages', 'status, attempts')).toEqual(['succeeded 2']);
  });

  test.each(FORMULAS)("a redelivery with no id of the broker's is not applied again if it %s", async (_, from, to) => {
    const before = await site.subject(from);
    const after = site.redefine(before.type.name, to);
    await before.run(before.job(body, NO_ID));
    await after.run(after.job(body, AGAIN));

    expect(await after.trail()).toEqual(['a']);
  });

  test("a copy is known by its broker's id, and another message that shares either id is not lost", async () => {
    const before = await site.subject();
    const after = site.redefine(before.type.name, { id: 'k' });
    await before.run(before.job(body));

    const jobs = [after.job(body), after.job({ what: 'b', k: 'y' }, { id: 'a' }), after.job({ what: 'c', k: 'a' })];
    expect(await after.run(...jobs)).toEqual(['duplicate', 'succeeded', 'dead']);
  });
});
