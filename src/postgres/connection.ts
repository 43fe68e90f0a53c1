import { createHash } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type pg from 'pg';
import { classify, DatabaseFault, fromClient } from './error-class.js';
import { type Answered, TextQuery, type TextResult } from './text-query.js';

export type { TextResult, TextRow } from './text-query.js';

export interface QueryResult<Row> {
  readonly rows: Row[];
  readonly rowCount: number;
}

export interface Queryable {
  query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>>;
}

/** A statement that each connection prepares once. */
export interface Statement {
  readonly name: string;
  readonly text: string;
}

/** @param epoch tells apart equal texts that were prepared against different tables */
export function statement(text: string, epoch = ''): Statement {
  return { name: createHash('sha1').update(epoch).update(text).digest('base64url'), text };
}

export type Isolation = 'read committed' | 'repeatable read';

/** The level is always named, because a database may have another default. */
export function beginText(isolation: Isolation = 'read committed'): string {
  return `begin isolation level ${isolation}`;
}

const preparedNames = new WeakMap<pg.PoolClient, Map<string, 'preparing' | 'prepared'>>();

function namesOf(client: pg.PoolClient): Map<string, 'preparing' | 'prepared'> {
  const names = preparedNames.get(client) ?? new Map();
  preparedNames.set(client, names);
  return names;
}

/** A pooled connection, lent to one caller. Queries are pipelined: each is sent without waiting for the last. */
export class Connection implements Queryable {
  /** It may hold state that would spoil the next caller's work, so it is closed instead of being lent again. */
  spoiled = false;
  /** Queries sent and not yet answered. */
  inFlight = 0;
  private sent = 0;
  private corked = false;

  /** @param prepares false behind a pooler, where the next transaction may reach another server process */
  constructor(
    private readonly client: pg.PoolClient,
    public prepares: boolean,
  ) {}

  async query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    const result = await this.sendText(text, values);
    return { rows: result.rows as Row[], rowCount: result.rowCount ?? 0 };
  }

  /** Runs one statement, and gives every column as Postgres wrote it. */
  execute(statement: Statement, values: readonly unknown[] = []): Promise<TextResult> {
    const { name } = statement;
    // If the first use of a name fails, pg has not prepared it, and any use pipelined behind would not find it.
    const names = namesOf(this.client);
    const state = this.prepares && name ? (names.get(name) ?? 'new') : 'unnamed';
    const named = state === 'new' || state === 'prepared';

    const result = this.send<TextResult>((answered) =>
      this.client.query(new TextQuery(statement.text, named ? name : undefined, values, answered)),
    );
    if (state !== 'new') return result;

    names.set(name, 'preparing');
    result.then(
      () => names.set(name, 'prepared'),
      () => names.delete(name),
    );
    return result;
  }

  /** Begin and end transactions only by these three methods: a workflow's task replaces them. */
  begin(isolation?: Isolation): Promise<unknown> {
    return this.sendText(beginText(isolation));
  }

  rollback(): Promise<unknown> {
    return this.sendText('rollback');
  }

  async commit(): Promise<void> {
    const result = await this.sendText('commit');
    // In a failed transaction COMMIT raises nothing. Only its tag shows that it rolled back.
    if (result.command !== 'COMMIT') throw new DatabaseFault('contention', 'The transaction was rolled back.');
  }

  /** Rises with whatever arrives, and with each new query. */
  get progress(): number {
    return (this.stream.bytesRead ?? 0) + this.sent;
  }

  /** Part of a query has yet to leave this process. */
  get isSending(): boolean {
    return Boolean(this.stream.writableLength);
  }

  /** Sends what has been gathered now, so that Postgres can start on it while this thread is busy. */
  flush(): void {
    if (this.corked) this.stream.uncork?.();
    this.corked = false;
  }

  /** Fails every query in flight. A link that has gone silent would never fail them itself. */
  cut(): void {
    this.spoiled = true;
    this.stream.destroy();
  }

  private get stream(): Pick<Duplex, 'destroy'> & Partial<Socket> {
    return (this.client as unknown as pg.Client).connection.stream as Socket;
  }

  private sendText(text: string, values?: readonly unknown[]): Promise<pg.QueryResult> {
    // With a callback, pg captures no stack trace for each query.
    return this.send((answered) => this.client.query(text, values as unknown[], answered));
  }

  private send<Result>(submit: (answered: Answered<Result>) => void): Promise<Result> {
    this.gatherWrites();
    this.inFlight++;
    this.sent++;

    return new Promise((resolve, reject) => {
      submit((error, result) => {
        this.inFlight--;
        if (!error) return resolve(result);

        const fault = fromClient(error);
        const errorClass = classify(fault);
        if (errorClass === 'unavailable' || errorClass === 'stale') this.spoiled = true;
        reject(fault);
      });
    });
  }

  /** Queries sent in one go leave in one packet. */
  private gatherWrites(): void {
    if (this.corked) return;

    this.corked = true;
    this.stream.cork?.();
    process.nextTick(() => this.flush());
  }
}
