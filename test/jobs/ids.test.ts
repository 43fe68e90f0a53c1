import { describe, expect, test } from 'vitest';
import { storeJobs } from '../../src/jobs/stored.js';
import { TypeRunner } from '../../src/jobs/type-runner.js';
import { runToTheEnd } from '../batch/run-type.js';
import { until } from '../support/wait.js';
import { gate, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();
const NO_ID = { id: undefined };
const AGAIN = { id: undefined, redelivered: true };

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
