import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeWith } from '../../support/servers.js';
import { definitionOf } from './definition.js';
import { FEATURES } from './features.js';
import { Message } from './one-at-a-time.js';
import { breachesOfOrder } from './promised-order.js';
import {
  featureAlone,
  featureAmongOthers,
  INTERRUPTED,
  LARGE,
  missingElements,
  plainTables,
  scenarios,
  withSqlSteps,
} from './scenario.js';
import { useTwoSides } from './two-sides.js';

/** Multiplies the number of scenarios in each test. */
const RUNS = Number(process.env.MODEL_RUNS ?? 1);
const SEED = Number(process.env.MODEL_SEED ?? 1);
const SHRINKS = process.env.MODEL_SHRINK !== undefined;

function withScenario({ errorInstance: error, counterexample: [scenario], numRuns }: any) {
  const bodies = scenario.messages.map((rows) => JSON.stringify(rows)).join('\n');
  const { schema, migration, misfit, expectsNewIds, deliveries } = scenario;
  const setting = JSON.stringify({ misfit, expectsNewIds, deliveries });
  error.message += `\nIn run ${numRuns}: ${setting}${schema}\n${migration}\n${definitionOf(scenario)}\n${bodies}`;
  return error;
}

describeWith(['postgres'], 'generated types and schemas', () => {
  const sides = useTwoSides();
  let tests = 0;

  /** @param kinds the parts of a kind of scenario, each with how many of them to try */
  function check(name: string, property: (scenario) => Promise<void>, ...kinds: [object, number][]) {
    const seed = SEED * 1000 + tests++;

    test(name, { timeout: 120_000 * RUNS }, async () => {
      for (const [parts, runs] of kinds) {
        const options = { seed, numRuns: runs * RUNS, endOnFailure: !SHRINKS, unbiased: true };
        const result = await fc.check(fc.asyncProperty(scenarios(parts), property), options);
        if (result.failed) throw withScenario(result);
      }
    });
  }

  const referenceFor = (scenario, rows) => new Message(sides.reference.client, scenario, rows);

  async function expectSameRows(messages: Message[]) {
    expect({ statuses: await sides.rowgate.statuses(), rows: await sides.rowgate.rows() }).toEqual({
      statuses: messages.map(({ status }) => status),
      rows: await sides.reference.rows(),
    });
  }

  /** Unrelated messages may take effect in any order, so the reference takes the one that Rowgate chose. */
  async function follow(messages: Message[]) {
    const byId = new Map(messages.map((message) => [message.rows[0].m, message]));
    for (const id of await sides.rowgate.committed()) await byId.get(id)?.run();
  }

  async function sameAsOneAtATime(scenario) {
    await sides.remake(scenario);
    const worker = sides.rowgate.worker(scenario, scenario.stops ? 'retry' : undefined);
    const messages: Message[] = scenario.messages.map((rows) => referenceFor(scenario, rows));

    const size = Math.ceil(messages.length / scenario.deliveries);
    for (let start = 0; start < messages.length; start += size) {
      if (start === size) await sides.migrate(scenario);
      const delivery = scenario.messages.slice(start, start + size);
      // A message that has been settled comes again, amid new ones.
      const settled = messages.find(({ status }) => status === 'succeeded' || status === 'dead');
      if (settled) delivery.splice(-1, 0, settled.rows);
      await worker.deliver(delivery);
      await follow(messages.slice(start, start + size));
    }
    const committed = await sides.rowgate.committed();
    const times = await sides.rowgate.times(scenario);

    // A second attempt checks only the rows that it runs, and the reference checks them all.
    const isChecked = ({ rows }) => scenario.checks.length > 0 && rows.length > 1;
    const again = messages.filter(
      (message) => message.status === 'retrying' && !message.isHalfDone && !isChecked(message),
    );
    const breaches = breachesOfOrder(scenario.ordered, messages, committed, times);
    await worker.deliver(again.map(({ rows }) => rows));
    await follow(again);

    await expectSameRows(messages);
    expect(await sides.rowgate.errors()).toEqual(messages.flatMap(({ errors }) => errors).sort());
    expect(breaches).toEqual([]);
  }

  /** Each message ends its first attempt before some step, and is then retried, or replayed with the stop taken out. */
  async function sameAsOneRun(given) {
    // A check that ran again would see the message's own work.
    const scenario = { ...given, checks: [] };
    await sides.remake(scenario);
    const replays = scenario.deliveries > 1;
    const worker = sides.rowgate.worker(scenario, replays ? 'failed' : 'retry');
    const mended = replays ? sides.rowgate.worker(scenario) : worker;
    const messages: Message[] = [];

    for (const rows of scenario.messages) {
      if (messages.length === 1) await sides.migrate(scenario);
      for (const row of rows) row.stop = undefined;
      const message = referenceFor(scenario, rows);
      messages.push(message);
      await message.run();

      // Later places have more behind them to repeat, so every other message stops at its last.
      const { quietPlaces } = message;
      const place = quietPlaces.at(messages.length % 2 ? -1 : (messages.length * 7) % quietPlaces.length);
      if (place) rows[place.row - 1].stop = place.stop;

      const [first] = await worker.deliver([rows]);
      if (!place) continue;
      expect(first).toBe(replays ? 'dead' : 'retry');
      await (replays ? mended.replay(rows[0].m) : worker.deliver([rows]));
    }
    await expectSameRows(messages);
  }

  /** The rows of one key are away while a message first runs, and back for its replay. */
  async function sameAsNeverMissed(scenario) {
    await sides.remake(scenario);
    const worker = sides.rowgate.worker(scenario);
    const messages: Message[] = scenario.messages.map((rows) => referenceFor(scenario, rows));

    for (const message of messages) {
      const [{ m, items }] = message.rows;
      const takeAway = `create table away as select * from two where k = '${items[0]}'; delete from two where k = '${items[0]}';`;
      const bringBack = 'insert into two select * from away; drop table away;';

      await sides.rowgate.client.query(takeAway);
      await worker.deliver([message.rows]);
      await sides.rowgate.client.query(bringBack);
      await worker.replay(m);

      await sides.reference.client.query(takeAway + bringBack);
      await message.run();
    }
    await expectSameRows(messages);
  }

  describe('a batch leaves what its messages leave one at a time', () => {
    check('on plain tables', sameAsOneAtATime, [plainTables, 30]);
    check('with any mix of SQL and table steps', sameAsOneAtATime, [withSqlSteps, 12]);
    for (const name of Object.keys(FEATURES)) {
      check(`with ${name}`, sameAsOneAtATime, [featureAlone(name), 3], [featureAmongOthers(name), 1]);
    }

    const large = (parts): [object, number] => [{ ...parts, ...LARGE }, 1];
    check(
      'with hundreds of rows',
      sameAsOneAtATime,
      ...[plainTables, withSqlSteps, featureAlone('stamp and audit triggers'), featureAlone()].map(large),
    );
  });

  describe('a message that is retried or replayed leaves what one run leaves', () => {
    const stopped = (parts, runs): [object, number] => [{ ...parts, ...INTERRUPTED }, runs];

    check('on plain tables', sameAsOneRun, stopped(plainTables, 5));
    check('with any mix of SQL and table steps', sameAsOneRun, stopped(withSqlSteps, 5));
    // With a commit after each step there is the most to repeat.
    const eachStep = { ...INTERRUPTED, commit: fc.constant('step') };
    for (const name of Object.keys(FEATURES))
      check(`with ${name}`, sameAsOneRun, [{ ...featureAlone(name), ...eachStep }, 1]);
    check('with several of these', sameAsOneRun, stopped(featureAmongOthers(), 8));

    check('once the element that it missed has come', sameAsNeverMissed, [missingElements, 5]);
    // Only about half of these scenarios stop a message after such a write.
    check('after a write that counted no row', sameAsOneRun, [
      { ...featureAlone('a trigger that drops rows'), ...eachStep },
      6,
    ]);
  });
});
