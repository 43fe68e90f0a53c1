import type { Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import type { Worker } from '../sides/side.js';
import { type Expectation, type Message, TYPE } from '../workloads/workload.js';
import type { Trial } from './trial.js';

/** Stops the worker, and throws unless every message has met its fate and the tables hold just what they should. */
export async function checkResult(trial: Trial, worker: Worker, backlog: readonly Message[]): Promise<void> {
  const { site, side, workload } = trial;
  const countOf = (fate: Message['fate']) => backlog.filter((message) => message.fate === fate).length;
  const [dead, retrying] = [countOf('dead'), countOf('retry')];

  await until(
    `${side.name} has left ${dead} dead letters and ${retrying} messages to retry`,
    async () => (await side.retrying(site)) === retrying && (!trial.broker || (await site.dead(TYPE)) === dead),
  );

  await worker.stop();
  if (trial.broker) await until(`${side.name} has emptied its queue`, async () => (await site.waiting(TYPE)) === 0);

  const applied = backlog.filter(({ fate }) => fate === undefined);
  await checkRows(site, side.name, workload.expected(applied));
}

export async function checkRows(site: Site, who: string, expectations: readonly Expectation[]): Promise<void> {
  for (const { query, rows } of expectations) {
    const difference = firstDifference(await site.rows(query), rows);
    if (difference) throw new Error(`${who} left the wrong rows: ${difference}, in\n${query}`);
  }
}

function firstDifference(found: readonly unknown[][], expected: readonly unknown[][]): string | undefined {
  const asLines = (rows: readonly unknown[][]) => rows.map((row) => row.join('|')).sort();
  const [foundLines, expectedLines] = [asLines(found), asLines(expected)];

  for (let index = 0; index < Math.max(found.length, expected.length); index++) {
    const [line, expectedLine] = [foundLines[index], expectedLines[index]];
    if (line !== expectedLine) return `found ${line ?? 'no row'} in place of ${expectedLine ?? 'no row'}`;
  }
  return undefined;
}
