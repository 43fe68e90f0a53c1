import { setImmediate } from 'node:timers/promises';
import type { Plan } from '../plan/plan.js';
import { type Connection, type Statement, statement } from '../postgres/connection.js';
import { DatabaseFault, isPostgresError } from '../postgres/error-class.js';
import type { TextResult } from '../postgres/statement-batch.js';
import { calling, settingCalls } from '../target/settings.js';
import type { Element } from './encode.js';
import type { History } from './history.js';
import type { Preamble } from './preamble.js';
import { type Answer, send } from './send.js';

const HEARTBEAT_MS = 3000;

const CHECK_AT_ONCE = statement('set constraints all immediate');
const DEFER = statement('set constraints all deferred');
const NO_LIMITS = statement(calling(settingCalls({ statement_timeout: 0, lock_timeout: 0 })));
const NO_FLUSH = statement(calling(settingCalls({ synchronous_commit: 'off' })));
const OWN_ROLE = ['set local session authorization default', 'set local role to default'].map((text) =>
  statement(text),
);
const UNLOCK_SESSION = statement('select pg_advisory_unlock_all()');
const RESETS = [
  ...['reset session authorization', 'reset role', 'reset all', 'close all', 'discard temp'].map((text) =>
    statement(text),
  ),
  UNLOCK_SESSION,
];

const commands = new Map<string, Statement>();

/** Small transactions that follow each other on one connection. */
export interface Series {
  /** Its value when the plan was last found current. */
  changeMark?: string | null | undefined;
  /** The last commit, which the next transaction's claim has not waited for. */
  committing?: Promise<void> | undefined;
}

/** The catalog is no longer what the plan rests on. */
export class PlanOutdated extends DatabaseFault {
  constructor() {
    super('stale', 'A table or a function has changed.');
  }
}

/** The transactions of one plan on one connection. Bookkeeping is not waited for, and fails the next statement if it fails. */
export class Session {
  /** Savepoints that were released after a write. Past 64 in a transaction, they slow the whole server. */
  keptSavepoints = 0;
  /** How long other transactions have kept this one from its locks. */
  waitedMs = 0;

  private hasLocks = false;
  private fault: unknown;
  /** Asked for since the last statement of a step. */
  private changeMark: Promise<TextResult> | undefined;

  constructor(
    readonly connection: Connection,
    readonly plan: Plan,
    readonly history: History,
    private readonly preamble: Preamble,
    private readonly series?: Series,
  ) {}

  /** It runs beside other batches that may want the same keys. */
  get optimistic(): boolean {
    return this.preamble.optimistic;
  }

  begin(): void {
    const { connection } = this;
    const earlyLocks = connection.isNested ? undefined : this.preamble.earlyLocks;
    this.hasLocks = false;
    this.keptSavepoints = 0;
    this.waitedMs = 0;
    this.changeMark = undefined;

    this.follow(connection.begin());
    if (earlyLocks) {
      // All this goes out at once, so that the session's locks are never left to a worker that may freeze.
      this.post(earlyLocks);
      this.follow(connection.commit());
      this.follow(connection.begin());
      this.lock();
      this.post(UNLOCK_SESSION);
    }
    this.post(this.preamble.settings);
  }

  /** Takes the plan's locks, unless it has them. Call it where no rollback to a savepoint will give them up. */
  lock(): void {
    if (this.hasLocks) return;
    this.hasLocks = true;

    const askedAt = performance.now();
    this.follow(this.connection.execute(this.preamble.locks), () => {
      this.waitedMs = performance.now() - askedAt;
    });
  }

  /** Call it before waiting for what may be the last statement of the steps, to save `requireCurrentPlan` a round trip. */
  expectEnd(): void {
    if (!this.series) return;
    this.changeMark = this.connection.execute(this.preamble.changeMark);
    this.changeMark.catch(() => {});
  }

  /** Fails the transaction with `PlanOutdated` if the catalog has changed. */
  async requireCurrentPlan(): Promise<void> {
    const { series } = this;
    if (series) {
      if (!this.changeMark) this.expectEnd();
      const { rows } = await this.checked(this.changeMark as Promise<TextResult>);
      if (rows[0]?.[0] === series.changeMark) return;
      series.changeMark = rows[0]?.[0];
    }

    const guarding = this.connection.execute(this.preamble.guard).catch((error: unknown) => {
      throw isPostgresError(error) && error.code === '22P02' ? new PlanOutdated() : error;
    });
    if (series) await this.checked(guarding);
    else this.follow(guarding);
  }

  /**
   * Makes way for Rowgate's own records, which are subject neither to the type's timeout nor to a role that a step took.
   * @param isRowDone nothing that the steps have left on the connection is wanted any more
   */
  endSteps(isRowDone: boolean): void {
    if (!this.hasLocks) return;

    if (!this.plan.leavesState) this.post(NO_LIMITS);
    else {
      const resets = isRowDone && !this.connection.isNested ? RESETS : [...OWN_ROLE, NO_LIMITS];
      for (const each of [...resets, this.preamble.settings]) this.post(each);
    }
  }

  /** For Rowgate's own statements amid the steps, which then go on in the role that they had taken. */
  async inOwnRole<Result>(work: () => Promise<Result>): Promise<Result> {
    const { connection } = this;
    if (!this.plan.leavesState) return this.checked(work());

    const taken = `select session_user, current_setting('role') as role`;
    const { rows } = await this.checked(connection.query<{ session_user: string; role: string }>(taken));
    const { session_user = '', role = '' } = rows[0] ?? {};

    for (const each of OWN_ROLE) this.post(each);
    const result = await this.checked(work());
    await connection.query(calling(settingCalls({ session_authorization: session_user, role })));
    return result;
  }

  /** @param isDurable false does not wait for the disk, so that a crash of Postgres may yet undo the transaction */
  async commit(isDurable = true): Promise<void> {
    if (!isDurable) this.post(NO_FLUSH);
    await this.checked(this.connection.commit());
  }

  async rollback(): Promise<void> {
    await this.connection.rollback();
    await setImmediate();
    if (this.fault) throw this.fault;
  }

  /** Ends a transaction that has failed, and leaves the connection as it found it. */
  async abandon(): Promise<void> {
    const { connection } = this;
    if (connection.spoiled || connection.isNested) return;

    const resetting = [connection.rollback(), connection.query(RESETS.map(({ text }) => text).join('; '))];
    await Promise.all(resetting).catch(() => connection.cut());
  }

  /** The first savepoint also takes the locks, as late as can be. */
  save(name: string): void {
    this.lock();
    this.command(`savepoint ${name}`);
  }

  release(name: string): void {
    this.keptSavepoints++;
    this.command(`release ${name}`);
  }

  /** Undoes all since the savepoint, and keeps it. */
  restore(name: string): void {
    this.follow(this.connection.query(`rollback to ${name}`));
  }

  /** Undoes all since the savepoint, and drops it. */
  discard(name: string): void {
    this.follow(this.connection.query(`rollback to ${name}; release ${name}`));
  }

  send(operations: readonly (readonly Element[])[]): Promise<Answer[]> {
    this.changeMark = undefined;
    return this.checked(send(this.connection, operations));
  }

  /**
   * Runs the checks that would otherwise wait for the real commit.
   * @param asTrial leaves them queued, and leaves each constraint as deferred or immediate as it was
   */
  async checkDeferred(asTrial = false): Promise<void> {
    if (asTrial) this.save('deferred');
    const checking = this.connection.execute(CHECK_AT_ONCE);
    if (asTrial) this.discard('deferred');
    else this.post(DEFER);
    await this.checked(checking);
  }

  /** While this is on, a statement that would break a deferred constraint fails at once. A rollback turns it off. */
  setStrict(on: boolean): void {
    if (this.plan.defers && !this.plan.isolatesRows) this.post(on ? CHECK_AT_ONCE : DEFER);
  }

  /** Waits for something other than Postgres, and keeps the transaction alive meanwhile. */
  async outlast(waiting: Promise<unknown>): Promise<void> {
    const beat = (): unknown => this.connection.inFlight === 0 && this.connection.query('select').catch(() => {});
    const timer = setInterval(beat, HEARTBEAT_MS);
    await waiting.finally(() => clearInterval(timer));
  }

  /** Where some bookkeeping has failed, that is the cause of whatever fails after it. */
  async checked<Result>(result: Promise<Result>): Promise<Result> {
    try {
      return await result;
    } catch (error) {
      // Errors that arrive together reach their handlers by chains of promises that differ in length.
      await setImmediate();
      throw this.fault ?? error;
    }
  }

  private command(text: string): void {
    if (!commands.has(text)) commands.set(text, statement(text));
    this.post(commands.get(text) as Statement);
  }

  private post(bookkeeping: Statement): void {
    this.follow(this.connection.execute(bookkeeping));
  }

  private follow(sent: Promise<unknown>, onDone?: () => void): void {
    sent.then(onDone, (error: unknown) => {
      // Behind a step's statement that failed, everything fails until the next rollback.
      if ((error as { code?: string }).code !== '25P02') this.fault ??= error;
    });
  }
}
