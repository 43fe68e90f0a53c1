import { setTimeout } from 'node:timers/promises';
import { prepareJob } from '../../src/origins/messages/job.js';

/** A job for each body, with the ids m0, m1, … */
export function jobsOf(type, bodies, first = 0) {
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

/** Gives the kind of each job's settlement. */
export async function runToTheEnd(runner, jobs) {
  const kinds = new Map();

  for (let left = jobs; left.length > 0; left = left.filter((job) => kinds.get(job) === 'postponed')) {
    const settlements = await runner.run(left);
    for (const [index, { kind }] of settlements.entries()) kinds.set(left[index], kind);
    if (settlements.every(({ waitMs }) => waitMs !== undefined)) await setTimeout(settlements[0].waitMs);
  }
  return jobs.map((job) => kinds.get(job));
}
