import assert from 'node:assert';
import { setTimeout } from 'node:timers/promises';
import type { MessageType } from '../../src/definition/message-type.js';
import { type Job, prepareJob } from '../../src/origins/messages/job.js';
import type { TypeRunner } from '../../src/origins/messages/type-runner.js';

/** A job for each body, with the ids m0, m1, … */
export function jobsOf(type: MessageType, bodies: readonly unknown[], first = 0): Job[] {
  return bodies.map((body, index) =>
    prepareJob(type, {
      id: `m${first + index}`,
      idScope: undefined,
      mark: undefined,
      body: Buffer.from(JSON.stringify(body)),
      contentType: undefined,
      name: undefined,
      routingKey: undefined,
      timestampMs: undefined,
      headers: {},
      redelivered: false,
    }),
  );
}

/** Has it take the next ids for new without waiting to hear, as it does after hundreds that were. */
export function expectNewIds(runner: TypeRunner): void {
  const { claimer } = (runner as any).records;
  claimer.streak = Number.POSITIVE_INFINITY;
  assert(claimer.expectsNew);
}

/** Gives the kind of each job's settlement. */
export async function runToTheEnd(runner: Pick<TypeRunner, 'run'>, jobs: readonly Job[]) {
  const kinds = new Map();

  for (let left = jobs; left.length > 0; left = left.filter((job) => kinds.get(job) === 'postponed')) {
    const settlements = await runner.run(left);
    for (const [index, { kind }] of settlements.entries()) kinds.set(left[index], kind);

    const waits = settlements.map((settlement) => (settlement.kind === 'postponed' ? settlement.waitMs : undefined));
    if (!waits.includes(undefined)) await setTimeout(waits[0]);
  }
  return jobs.map((job) => kinds.get(job));
}
