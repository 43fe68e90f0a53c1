import type { BrokerKind } from '../../test/support/producer.js';

/** The name of every workload's message type. */
export const TYPE = 'bench';

/** Longer than a run, so that a slower side does not get more attempts to make than a faster one. */
export const RETRY_DELAY_SECONDS = 600;

export interface Message<Body = unknown> {
  readonly id: string;
  readonly body: Body;
  /** How it must end, if not in success. */
  readonly fate?: 'dead' | 'retry';
}

/** Runs a prepared statement, and gives its first row. */
export type Query = (text: string, values: unknown[]) => Promise<Record<string, unknown> | undefined>;

/** A hand-written handler throws this to have its message retried. Any other error makes a dead letter. */
export class TryLater extends Error {}

export interface Expectation {
  readonly query: string;
  /** In any order, each value as Postgres prints it. */
  readonly rows: readonly unknown[][];
}

/** One job, written twice: as a message type and by hand. Its result must not depend on the order of the messages. */
export interface Workload<Body = unknown> {
  readonly name: string;
  readonly broker: BrokerKind;
  /** Makes and fills the target tables. */
  readonly schema: string;
  /** More of it, each in a transaction of its own. */
  readonly laterSchema?: readonly string[];
  /** Makes and fills a second database, the connection `crm`. */
  readonly remoteSchema?: string;
  /** The role that both workers take, since policies bind no superuser. */
  readonly role?: string;
  /** The message type, without its name. */
  readonly definition: string;
  /** The hand-written worker's number of connections: as fast as any from 4 to 32 on two cores. */
  readonly concurrency: number;
  /** In place of Rowgate's default number of connections. */
  readonly connections?: number;
  readonly commitsEachStatement?: boolean;
  /** Added to each round trip between the worker and Postgres. */
  readonly roundTripMs?: number;
  /** More message types for Rowgate's worker, with their names. */
  readonly otherTypes?: readonly string[];
  /** The same messages on every call. */
  backlog(count: number): Message<Body>[];
  handle(query: Query, body: Body, queryRemote: Query): Promise<void>;
  expected(applied: readonly Message<Body>[]): Expectation[];
}
