import type { KeyQueueEnds } from '../../store/messages/key-queues.js';
import type { Job } from './job.js';

/** `run` now, `join` the end of its key's line, or `stay` where it already is in that line. */
export type Place = 'run' | 'join' | 'stay';

/** Says which jobs of one transaction may run, given the lines of their keys. Show it every job, in order. */
export class KeyOrder {
  /** For each key, the sequence number of the job just before, if that one runs from the line. */
  private readonly running = new Map<string, string>();

  constructor(private readonly keyQueues: ReadonlyMap<string, KeyQueueEnds>) {}

  place({ orderKey, sequence }: Job): Place {
    const line = orderKey === undefined ? undefined : this.keyQueues.get(orderKey);
    if (orderKey === undefined || !line) return 'run';
    if (sequence === undefined) return this.running.get(orderKey) === line.last ? 'run' : 'join';

    // A line is taken with no gaps, so a job that follows one that runs is next.
    if (sequence !== line.first && !this.running.has(orderKey)) return 'stay';
    this.running.set(orderKey, sequence);
    return 'run';
  }

  /** A job that does not run, because its record has changed since it was taken. */
  skip({ orderKey, sequence }: Job): void {
    if (orderKey !== undefined && sequence !== undefined) this.running.delete(orderKey);
  }
}

/** A transaction must be undone, because a job ran after one with its key that is to be tried again. */
export class Overtaken extends Error {
  override readonly name: string = 'Overtaken';

  constructor(readonly retrying: readonly Job[]) {
    super('A message has overtaken one with the same key.');
  }
}

/** The jobs that are not behind a job with their key of which `holdsUp` is true. */
export function notBehind(jobs: readonly Job[], holdsUp: (job: Job) => boolean): Job[] {
  const held = new Set<string>();

  return jobs.filter((job) => {
    if (job.orderKey === undefined) return true;
    if (held.has(job.orderKey)) return false;

    if (holdsUp(job)) held.add(job.orderKey);
    return true;
  });
}

export function orderKeysOf(jobs: readonly Job[]): Set<string> {
  const keys = new Set<string>();
  for (const { orderKey } of jobs) if (orderKey !== undefined) keys.add(orderKey);
  return keys;
}
