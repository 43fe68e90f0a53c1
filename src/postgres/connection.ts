import { createHash } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type pg from 'pg';
import { memoizeByObject } from '../util/memoize.js';
import { classify, DatabaseFault, fromClient, isPostgresError } from './error-class.js';
import { type Prepared, type ReadMeter, type Statement, StatementBatch, type TextResult } from './statement-batch.js';

export type { Statement, TextResult, TextRow } from './statement-batch.js';

export interface QueryResult<Row> {
  readonly rows: Row[];
  readonly rowCount: number;
}

export interface Queryable {
  /** That of Rowgate's own tables, quoted to stand in a statement. */
  readonly schema: string;
  query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>>;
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

const BEGIN = statement(beginText());
const COMMIT = statement('commit');
/** It does nothing that matters, and fails outside a transaction. */
const REQUIRE_TRANSACTION = statement('lock pg_catalog.pg_am in access share mode');

/** These undo what a user's SQL may have left on a connection: a role, settings, cursors, temporary tables and locks. */
export const SESSION_RESETS: readonly Statement[] = [
  'reset session authorization',
  'reset role',
  'reset all',
  'close all',
  'discard temp',
  'select pg_advisory_unlock_all()',
].map((text) => statement(text));

const RESETS_TEXT = SESSION_RESETS.map(({ text }) => text).join('; ');

/** How a workflow's task wants every transaction on a connection to be, whichever code begins it. */
export interface TransactionScope {
  /** SQL that runs first in each. Unless they are nested, a statement outside any gets a transaction of its own. */
  readonly settings: string;
  /** Set if they are savepoints in a transaction that somebody else will commit: SQL that runs before each release. */
  readonly beforeRelease?: string;
}

/** What lasts as long as the link, from one loan to the next. */
interface Link {
  readonly prepared: Prepared;
  /** Why Postgres ended the session while no query was under way. pg tells later queries only that it has ended. */
  farewell?: Error;
}

const linkOf = memoizeByObject((client: pg.PoolClient) => {
  const link: Link = { prepared: new Map() };
  client.on('error', (error) => {
    if (isPostgresError(error)) link.farewell ??= error;
  });
  return link;
});

/** A pooled connection, lent to one caller. Queries are pipelined: each is sent without waiting for the last. */
export class Connection implements Queryable {
  /** It may hold state that would spoil the next caller's work, so it is closed instead of being lent again. */
  isUnusable = false;
  /** Queries sent and not yet answered. */
  inFlight = 0;
  readonly meter: ReadMeter = { bytes: 0, limit: Number.POSITIVE_INFINITY };

  private readonly link: Link;
  private gathering: StatementBatch | undefined;
  private sent = 0;
  private corked = false;
  private scope: TransactionScope | undefined;
  /** Kept only within a scope. */
  private isInTransaction = false;
  /** The open transaction's BEGIN, unless it is known to have succeeded. A cancel can fail it like any statement. */
  private unsureBegin: Promise<unknown> | undefined;

  /** @param prepares false behind a pooler, where the next transaction may reach another server process */
  constructor(
    private readonly client: pg.PoolClient,
    readonly schema: string,
    public prepares: boolean,
  ) {
    this.link = linkOf(client);
  }

  /** Its transactions are savepoints within one that somebody else will commit. */
  get isNested(): boolean {
    return this.scope?.beforeRelease !== undefined;
  }

  /** Does some work whose transactions follow the scope. If it throws, whatever it left open is undone. */
  async within<Result>(scope: TransactionScope, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    this.scope = scope;
    try {
      if (this.isNested) await this.query(scope.settings);
      return await work(this);
    } catch (error) {
      await (this.isNested ? this.rollback().catch(() => {}) : this.abandon());
      throw error;
    } finally {
      this.scope = undefined;
    }
  }

  /** It is run even if a statement before it has failed. */
  query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    if (this.needsTransaction) return this.inOwnTransaction(() => this.query<Row>(text, values));

    this.submitGathered();
    this.noteSending();

    return new Promise((resolve, reject) => {
      // With a callback, pg captures no stack trace for each query.
      this.client.query(text, values as unknown[], (error, result) => {
        const fault = this.noteAnswer(error);
        if (fault) reject(fault);
        else resolve({ rows: result.rows as Row[], rowCount: result.rowCount ?? 0 });
      });
    });
  }

  /**
   * Runs one statement of a transaction, and gives every column as Postgres wrote it. If another that is sent in the
   * same go fails before it, it fails too.
   */
  execute(statement: Statement, values: readonly (string | Buffer | null)[] = []): Promise<TextResult> {
    if (this.needsTransaction) return this.inOwnTransaction(() => this.execute(statement, values));

    if (!this.gathering) {
      const prepared = this.prepares ? this.link.prepared : undefined;
      this.gathering = new StatementBatch(prepared, this.meter, (error) => this.noteAnswer(error));
      this.noteSending();
      // Behind a BEGIN that has failed, these statements would commit by themselves.
      if (this.unsureBegin) this.execute(REQUIRE_TRANSACTION).catch(() => {});
    }
    const { queued } = this.gathering;
    return new Promise((resolve, reject) => queued.push({ statement, values, resolve, reject }));
  }

  /** Begin and end transactions only by these three methods, since a scope changes what they send. */
  begin(isolation?: Isolation): Promise<unknown> {
    // Were it skipped for an earlier statement's failure, the statements behind it would run outside any transaction.
    this.submitGathered();
    this.unsureBegin = undefined;
    this.isInTransaction = this.scope !== undefined;

    const beginning = this.scope
      ? this.query(`${this.isNested ? 'savepoint nested' : beginText(isolation)}; ${this.scope.settings}`)
      : this.execute(isolation ? statement(beginText(isolation)) : BEGIN);
    const noteBegun = (): void => {
      if (this.unsureBegin === beginning) this.unsureBegin = undefined;
    };

    this.unsureBegin = beginning;
    beginning.then(noteBegun, () => {});
    return beginning;
  }

  async rollback(): Promise<void> {
    if (this.scope && !this.isInTransaction) return;

    const ending = this.query(this.isNested ? 'rollback to nested; release nested' : 'rollback');
    this.noteEnd();
    await ending;
  }

  /** @param endsFailed false saves Postgres a reply, but may leave a failed transaction for the caller to roll back */
  async commit(endsFailed = true): Promise<void> {
    if (this.isNested) {
      await this.query(`${this.scope?.beforeRelease}; release nested`);
      this.noteEnd();
      return;
    }

    // It must end the transaction even if a statement before it has failed.
    if (endsFailed) this.submitGathered();
    this.unsureBegin = undefined;
    const ending = this.execute(COMMIT);
    this.noteEnd();
    const result = await ending;

    // In a failed transaction COMMIT raises nothing. Only its tag shows that it rolled back.
    if (result.command !== 'COMMIT') throw new DatabaseFault('contention', 'The transaction was rolled back.');
  }

  /** Just before a commit. Deferred triggers run first, and the transaction's own settings are then made again. */
  resetSession(settings: string): Promise<unknown> {
    return this.query(`set constraints all immediate; ${RESETS_TEXT}; ${settings}`);
  }

  /** Rolls back, and leaves the connection as it was before the user's SQL ran. It never throws. Not for a savepoint. */
  async abandon(): Promise<void> {
    if (this.isUnusable) return;

    // As one query, so that a pooler keeps it on one server process.
    const resetting = this.query(`rollback; ${RESETS_TEXT}`);
    this.noteEnd();
    await resetting.catch(() => this.cut());
  }

  /** The same object for every loan of one link. */
  get identity(): object {
    return this.link;
  }

  /** Its server process. Undefined behind a pooler. */
  get pid(): number | undefined {
    return this.prepares ? (this.client as unknown as { processID: number }).processID : undefined;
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
    this.submitGathered();
    if (this.corked) this.stream.uncork?.();
    this.corked = false;
  }

  /** Fails every query in flight. A link that has gone silent would never fail them itself. */
  cut(): void {
    this.isUnusable = true;
    this.stream.destroy();
  }

  private get needsTransaction(): boolean {
    return this.scope !== undefined && !this.isInTransaction && !this.isNested;
  }

  private async inOwnTransaction<Result>(send: () => Promise<Result>): Promise<Result> {
    const [, result] = await Promise.all([this.begin(), send(), this.commit()]);
    return result;
  }

  private get stream(): Pick<Duplex, 'destroy'> & Partial<Socket> {
    return (this.client as unknown as pg.Client).connection.stream as Socket;
  }

  private noteEnd(): void {
    this.isInTransaction = false;
    this.unsureBegin = undefined;
  }

  private submitGathered(): void {
    if (this.gathering) this.client.query(this.gathering);
    this.gathering = undefined;
  }

  /** Queries sent in one go leave in one packet. */
  private noteSending(): void {
    this.inFlight++;
    this.sent++;
    if (this.corked) return;

    this.corked = true;
    this.stream.cork?.();
    process.nextTick(() => this.flush());
  }

  private noteAnswer(error: Error | null | undefined): Error | undefined {
    this.inFlight--;
    if (!error) return undefined;

    const fault = isPostgresError(error) ? error : (this.link.farewell ?? fromClient(error));
    const errorClass = classify(fault);
    const isEnded = isPostgresError(fault) && fault.severity === 'FATAL';
    if (isEnded || errorClass === 'unavailable' || errorClass === 'stale') this.isUnusable = true;
    return fault;
  }
}
