import type { RunningWorker } from '../../test/support/rowgate.js';
import type { Site } from '../../test/support/site.js';
import type { Options, SideName } from '../options.js';
import { type Message, TYPE, type Workload } from '../workloads/workload.js';

export type Worker = Pick<RunningWorker, 'pid' | 'exit' | 'output' | 'stop'>;

export interface Start {
  readonly site: Site;
  readonly workload: Workload;
  readonly options: Options;
  readonly databaseUrl: string;
}

/** One of the workers that are compared. */
export interface Side {
  readonly name: SideName;
  readonly usesBroker: boolean;
  /** A query with a row for each message that has succeeded, and the time of its transaction as `at`. */
  readonly successes: string;
  /** Makes the side's own tables. */
  prepare(site: Site): Promise<void>;
  enqueue(site: Site, messages: readonly Message[]): Promise<void>;
  start(start: Start): Promise<Worker>;
  /** How many messages wait for another attempt. */
  retrying(site: Site): Promise<number>;
  /** Deletes what it has made outside the site. */
  cleanUp?(site: Site): Promise<void>;
}

const CHUNK = 2000;

export function* inChunks<T>(messages: readonly T[]): Iterable<readonly T[]> {
  for (let start = 0; start < messages.length; start += CHUNK) yield messages.slice(start, start + CHUNK);
}

export async function publishToBroker(site: Site, messages: readonly Message[]): Promise<void> {
  for (const chunk of inChunks(messages)) await site.publish(TYPE, chunk);
}
