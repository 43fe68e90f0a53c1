import fc from 'fast-check';
import { expect, test } from 'vitest';
import { storeJobs } from '../../../src/origins/messages/store-jobs.js';
import { purgeExpired } from '../../../src/store/retention.js';
import { FLAKY, gate, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();
const ORDERED = { key: 'k' };

/** The key is the first letter. */
const body = (what: string, fails = 0) => ({ what, k: what[0], fails });

test('later messages wait behind one that retries, in its batch and after it, while other keys go on', async () => {
  const t = await site.subject(ORDERED);
  await t.run(...[body('a1'), body('a2', 1), body('b1'), body('a3')].map((each) => t.job(each)));
  await t.run(t.job(body('a4')), t.job(body('b2')));

  expect(await t.trail()).toEqual(['a1', 'b1', 'b2']);
  expect(await t.statuses()).toEqual(expect.arrayContaining(['a2 retrying 1', 'a3 waiting 0', 'a4 waiting 0']));
  expect(await t.take()).toEqual([]);

  await t.drain();
  expect(await t.trail()).toEqual(['a1', 'b1', 'b2', 'a2', 'a3', 'a4']);
});

test('a dead letter releases its key', async () => {
  const t = await site.subject(ORDERED);
  await t.run(t.job(body('a1', 9)), t.job(body('a2')));
  await t.drain();

  expect(await t.statuses()).toEqual(['a1 dead 3', 'a2 succeeded 1']);
});

test('a NULL key waits for nothing, and a key that cannot be computed makes a dead letter', async () => {
  const t = await site.subject({ key: 'VALUE(k)' });
  const kinds = await t.run(t.job({ what: 'x', fails: 1 }), t.job({ what: 'y' }), t.job({ what: 'z', k: 'word' }));

  expect(kinds).toEqual(['retry', 'succeeded', 'dead']);
  expect(await t.own('dead_letters', 'reason')).toEqual([expect.stringContaining('"key"')]);
});

test('a hot key leaves Postgres many at a time, and new messages run at once behind the last of them', async () => {
  const t = await site.subject(ORDERED);
  const names = Array.from({ length: 50 }, (_, n) => `a${n}`);
  const jobs = names.map((what) => t.job(body(what)));
  await storeJobs(site.db, t.type, jobs.slice(0, 49));

  await t.run(...(await t.take()), ...jobs.slice(49));
  expect(await t.trail()).toEqual(names);
});

test('a worker that has lost the head of a key queue runs none of the rest', async () => {
  const t = await site.subject(ORDERED);
  await storeJobs(site.db, t.type, [t.job(body('a1')), t.job(body('a2'))]);
  const stale = await t.take();
  await t.skipAhead();
  const fresh = await t.take();

  await t.run(...stale);
  expect(await t.trail()).toEqual([]);
  await t.run(...fresh);
  expect(await t.trail()).toEqual(['a1', 'a2']);
});

test('a message that joins a key queue just as its last one finishes is not left behind', async () => {
  const { pass, reached, open } = gate();
  const t = await site.subject({ ...ORDERED, steps: [{ name: 'wait', script: 'pass' }, NOTE] }, { scripts: { pass } });
  await storeJobs(site.db, t.type, [t.job(body('a1'))]);

  const finishing = t.run(...(await t.take()));
  await reached;
  expect(await t.run(t.job(body('a2')))).toEqual(['stored']);
  open();
  await finishing;

  await t.drain();
  expect(await t.trail()).toEqual(['a1', 'a2']);
});

test('a key queue whose head was deleted by hand moves on', async () => {
  const t = await site.subject(ORDERED);
  await t.run(t.job(body('a1', 1)), t.job(body('a2')));
  await site.database.sql("delete from rowgate.message_records where type = $1 and key = 'a1'", [t.type.name]);

  await purgeExpired(site.db, [t.type]);
  await t.drain();
  expect(await t.trail()).toEqual(['a2']);
});

test('each key keeps its order under any retries, with workers that take from Postgres meanwhile', async () => {
  const messages = fc.array(
    fc.record({ k: fc.constantFrom('a', 'b', 'c'), fails: fc.constantFrom(0, 0, 0, 0, 1, 3) }),
    {
      minLength: 20,
      maxLength: 40,
    },
  );
  const midFlow = [
    { ...NOTE, when: FLAKY },
    { name: 'after', script: 'nothing' },
  ];

  const property = fc.asyncProperty(
    messages,
    fc.integer({ min: 1, max: 12 }),
    fc.boolean(),
    async (sent, size, early) => {
      const keys = early ? { commit: 'step', steps: midFlow } : {};
      const t = await site.subject({ ...ORDERED, ...keys }, { scripts: { nothing: () => {} } });
      const bodies = sent.map(({ k, fails }, n) => body(`${k}${n}`, fails));

      for (let next = 0; next < bodies.length; next += size) {
        const arrived = bodies.slice(next, next + size).map((each) => t.job(each));
        await Promise.all([t.run(...arrived), t.drain(size), t.drain(size)]);
      }
      await t.drain(size);

      const byKey = (names: unknown[]) => names.toSorted((a, b) => String(a).charCodeAt(0) - String(b).charCodeAt(0));
      expect(byKey(await t.trail())).toEqual(byKey(bodies.filter(({ fails }) => fails < 3).map(({ what }) => what)));
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 6, endOnFailure: true });
});
