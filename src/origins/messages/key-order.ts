import type { KeyQueueEnds } from '../../store/messages/key-queues.js';
import type { Job } from './job.js';

/** `run` now, `join` the end of its key's queue, or `stay` where it already is in that queue. */
export type QueuePlace = 'run' | 'join' | 'stay';

/** Says which jobs of one transaction may run, given the queues of their keys. Show it every job, in order. */
export class KeyOrder {
  /** For each key, the sequence number of the job just before, if that one runs from the queue. */
  private readonly running = new Map<string, string>();

  constructor(private readonly keyQueues: ReadonlyMap<string, KeyQueueEnds>) {}

  place({ orderKey, sequence }: Job): QueuePlace {
    const queue = orderKey === undefined ? undefined : this.keyQueues.get(orderKey);
    if (orderKey === undefined || !queue) return 'run';
    if (sequence === undefined) return this.running.get(orderKey) === queue.last ? 'run' : 'join';

    // A key queue is taken with no gaps, so a job that follows one that runs is next.
    if (sequence !== queue.first && !this.running.has(orderKey)) return 'stay';
    this.running.set(orderKey, sequence);
    return 'run';
  }

  /** A job that does not run, because its record has changed since it was taken. */
  skip({ orderKey, sequence }: Job): void {
    if (orderKey !== undefined && sequence !== undefined) this.running.delete(orderKey);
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
