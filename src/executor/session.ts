import { setImmediate } from 'node:timers/promises';
import type { Wait } from '../engine/requests.js';
import type { Plan } from '../plan/plan.js';
import { type Connection, SESSION_RESETS, type Statement, statement } from '../postgres/connection.js';
import { DatabaseFault, IN_FAILED_TRANSACTION, isPostgresError, LOCK_NOT_AVAILABLE } from '../postgres/error-class.js';
import type { TextResult } from '../postgres/statement-batch.js';
import { calling, settingCalls } from '../target/settings.js';
import { LOCKED_AT } from '../target/statements.js';
import { enterSchema, leaveSchema, setTenantSettings } from '../target/tenant-settings.js';
import { memoize } from '../util/memoize.js';
import { within } from '../util/within.js';
import type { Element } from './encode.js';
import type { History } from './history.js';
import { keyArrays, type LockKey, TRY_KEYS } from './lock-keys.js';
import type { LockScope } from './locks.js';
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

const LIMIT_WAIT = statement(`select set_config('lock_timeout', $1, true)`);
const LIMITS = statement(
  calling([
    `set_config('lock_timeout', $1, true)`,
    `set_config('statement_timeout', $2, true)`,
    `set_config('${LOCKED_AT}', clock_timestamp()::text, true)`,
  ]),
);
const commandOf = memoize((text) => statement(text));
const NO_KEYS: Promise<ReadonlySet<LockKey>> = Promise.resolve(new Set());

/** Small transactions that follow each other on one connection. */
export interface Series {
  /** Its value when the plan was last found current. */
  changeMark?: string | null | undefined;
  /** It was the same the time before, as it never is behind a pooler. */
  isSteady?: boolean;
}

/** What a transaction locks, and how long it waits. A limit of zero is none. */
export interface Locking {
  readonly scope: LockScope;
  readonly keys: readonly LockKey[];
  readonly tableWaitMs: number;
  readonly rowWaitMs: number;
  readonly statementMs: number;
  /** It only makes the calls that come before the first statement, and then ends with `CallsMade`. */
  readonly isTrial: boolean;
  /** How long it waits for calls that can go on without it, before it ends with `CallsPending`. */
  readonly callWaitMs: number;
}

export class KeysBusy extends Error {
  constructor(readonly keys: ReadonlySet<LockKey>) {
    super('Another transaction has some of the keys.');
  }
}

export class TableBusy extends Error {}

/** The transaction went ahead on something that has turned out untrue. It is undone, and runs again with more care. */
export class WrongAssumption extends Error {}

export class CallsMade extends Error {}

export class CallsPending extends Error {}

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
  /** How long it has waited for locks on tables, and for scripts. */
  waitedMs = 0;
  /** The rows that need the keys which it has missed have been left out. */
  goesWithoutMissed = false;

  private missedKeys: Promise<ReadonlySet<LockKey>> | undefined;
  private hasLimits = false;
  /** What it has gone ahead on, without having heard from Postgres. No row gets an answer before these hold. */
  private assumptions: Promise<unknown>[] = [];
  /** Its last statements have not been waited for. If one fails, so does the commit. */
  private isTrailing = false;
  private postponed: (() => Promise<unknown>) | undefined;
  /** It has made a call that another run of its rows would have to make again. */
  private mustStay = false;
  private mayHoldSessionLocks = false;
  private fault: unknown;
  /** Asked for since the last statement of a step. */
  private changeMark: Promise<TextResult> | undefined;

  constructor(
    readonly connection: Connection,
    readonly plan: Plan,
    readonly history: History,
    private readonly preamble: Preamble,
    private readonly locking: Locking,
    private readonly series?: Series,
    /** What the tenant gives the type's `settings`. */
    private readonly settingValues?: readonly string[],
  ) {}

  /** A statement that times out has only passed the limit for a batch, and not the type's own. */
  get hasShortLimit(): boolean {
    return this.locking.statementMs < this.plan.type.statementTimeoutMs;
  }

  begin(): void {
    const { connection, locking } = this;
    const reservation =
      connection.isNested || locking.isTrial ? undefined : this.preamble.reservations?.[locking.scope];
    this.missedKeys = undefined;
    this.hasLimits = false;
    this.mustStay = false;
    this.keptSavepoints = 0;
    this.changeMark = undefined;
    this.isTrailing = false;

    this.follow(connection.begin());
    if (reservation) {
      // All this goes out at once, so that the session's locks are never left to a worker that may freeze.
      this.awaitTables(reservation);
      this.follow(connection.commit());
      this.follow(connection.begin());
      this.lock();
      this.post(UNLOCK_SESSION);
    }
    this.post(this.preamble.settings);
    this.setTenant(this.settingValues);
  }

  /**
   * Takes the plan's locks, unless it has asked for them already, and gives the keys that another transaction has. Call
   * it where no rollback to a savepoint will give them up.
   */
  lock(): Promise<ReadonlySet<LockKey>> {
    if (this.missedKeys) return this.missedKeys;
    const { scope, keys, isTrial } = this.locking;
    if (isTrial) throw new CallsMade();

    this.awaitTables(this.preamble.locks[scope]);
    // As late as can be, because Postgres plans a statement again whenever the search path has changed.
    if (this.plan.schema) this.follow(enterSchema(this.connection, this.plan.schema));
    const trying = keys.length > 0 ? this.connection.execute(TRY_KEYS, keyArrays(this.plan, keys)) : undefined;
    this.missedKeys =
      trying?.then(({ rows }) => new Set(rows.map(([place]) => keys[Number(place) - 1] as LockKey))) ?? NO_KEYS;
    this.follow(this.missedKeys);
    return this.missedKeys;
  }

  /** Makes sure of the locks for what it reads next. Throws `KeysBusy`. */
  async requireLocks(): Promise<void> {
    const missed = await this.checked(this.lock());
    if (missed.size > 0 && !this.goesWithoutMissed) throw new KeysBusy(missed);
  }

  /** Goes on as if this had been fulfilled. If it is rejected, the transaction fails with `WrongAssumption`. */
  assume(holding: Promise<unknown>): void {
    this.await(holding.catch(wrongAssumption));
  }

  /** Like `assume`, for a statement that must only precede any write. Postgres can then run it while the row thinks. */
  assumeLater(send: () => Promise<unknown>): void {
    this.postponed = send;
  }

  sendPostponed(): void {
    const { postponed } = this;
    if (!postponed) return;

    this.postponed = undefined;
    this.connection.flush();
    this.assume(postponed());
  }

  /** Undefined if there is nothing to wait for. */
  checkAssumptions(): Promise<unknown> | undefined {
    this.sendPostponed();
    return this.assumed();
  }

  /** The commit may go out right behind the steps' last statements, since nothing needs to hear of the catalog first. */
  get mayTrail(): boolean {
    return this.series?.isSteady === true && (this.plan.singleReasons.length > 0 || this.plan.isolatesRows);
  }

  /** Leaves the steps' last statements unanswered. It must be rejected if one of them fails. */
  trail(succeeding: Promise<unknown>): void {
    this.isTrailing = true;
    this.follow(succeeding);
  }

  /** Call it before waiting for what may be the last statement of the steps, to save `requireCurrentPlan` a round trip. */
  expectEnd(): void {
    if (!this.series) return;
    this.changeMark = this.connection.execute(this.preamble.changeMark, [null]);
    this.changeMark.catch(() => {});
  }

  /** Fails the transaction with `PlanOutdated` if the catalog has changed. */
  async requireCurrentPlan(): Promise<void> {
    const { series } = this;
    if (series && this.isTrailing) {
      const checking = this.connection.execute(this.preamble.changeMark, [series.changeMark ?? '']);
      return this.follow(checking.catch((error) => (isGuardError(error) ? wrongAssumption() : Promise.reject(error))));
    }
    if (series) {
      if (!this.changeMark) this.expectEnd();
      const { rows } = await this.checked(this.changeMark as Promise<TextResult>);
      series.isSteady = rows[0]?.[0] === series.changeMark;
      if (series.isSteady) return;
      series.changeMark = rows[0]?.[0];
    }

    const guarding = this.connection.execute(this.preamble.guard).catch((error: unknown) => {
      throw isGuardError(error) ? new PlanOutdated() : error;
    });
    if (series) await this.checked(guarding);
    else this.follow(guarding);
  }

  /**
   * Makes way for Rowgate's own records, which are subject neither to the type's timeout nor to a role that a step took.
   * @param isRowDone nothing that the steps have left on the connection is wanted any more
   */
  endSteps(isRowDone: boolean): void {
    if (!this.hasLimits) return;

    if (!this.plan.leavesState) this.post(NO_LIMITS);
    // Deferred triggers have run already, and no table of the user's is left to change.
    else if (this.isTrailing && !this.plan.type.sqlSource) {
      for (const each of [...SESSION_RESETS, this.preamble.ownSettings]) this.post(each);
    } else {
      const resets = isRowDone && !this.connection.isNested ? SESSION_RESETS : [...OWN_ROLE, NO_LIMITS];
      for (const each of [...resets, this.preamble.settings]) this.post(each);
      if (resets !== SESSION_RESETS) return;

      // Deferred triggers have yet to run.
      this.setTenant(this.settingValues);
      if (this.plan.schema) this.follow(enterSchema(this.connection, this.plan.schema));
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
    await this.checked(this.connection.commit(isDurable && !this.isTrailing));
    if (!this.connection.isNested || !this.settingValues) return;

    // The transaction around it goes on, and with it whatever was set until its end.
    this.setTenant(this.settingValues.map(() => ''));
    if (this.plan.schema && this.missedKeys) await this.checked(leaveSchema(this.connection));
  }

  async rollback(): Promise<void> {
    await this.connection.rollback();
    await setImmediate();
    if (this.fault) throw this.fault;
  }

  /** Ends a transaction that has failed. What its steps or its locks have left on the connection may outlast that. */
  async abandon(): Promise<void> {
    const { connection } = this;
    // An outdated plan does not know of all the code that has run.
    const isUnclean = this.mayHoldSessionLocks || (this.hasLimits && (this.plan.leavesState || !connection.isNested));
    if (connection.isUnusable || !isUnclean) return;

    if (!connection.isNested) return connection.abandon();
    await Promise.all([connection.rollback(), connection.execute(UNLOCK_SESSION)]).catch(() => connection.cut());
  }

  /** Call it before a step's statement. It takes the locks, as late as can be. Waiting for those counts against no limit. */
  beginSteps(): void {
    // A later rollback to a savepoint would hide the failure of a statement that has not been waited for.
    if (this.isTrailing) throw new WrongAssumption();

    if (!this.hasLimits) {
      this.lock();
      this.follow(this.connection.execute(LIMITS, [`${this.locking.rowWaitMs}`, `${this.locking.statementMs}`]));
      this.hasLimits = true;
      if (this.locking.keys.length > 0 && !this.goesWithoutMissed) this.await(this.requireLocks());
    }
  }

  save(name: string): void {
    this.sendPostponed();
    this.beginSteps();
    this.post(commandOf(`savepoint ${name}`));
  }

  release(name: string): void {
    this.keptSavepoints++;
    this.post(commandOf(`release ${name}`));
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
    const answers = this.checked(send(this.connection, operations));
    const checking = this.assumed();
    if (!checking) return answers;

    answers.catch(() => {});
    return checking.then(() => answers);
  }

  /**
   * Runs the checks that would otherwise wait for the real commit.
   * @param asTrial leaves them queued, and leaves each constraint as deferred or immediate as it was
   */
  async checkDeferred(asTrial = false, isLast = false): Promise<void> {
    if (asTrial) this.save('deferred');
    const checking = this.connection.execute(CHECK_AT_ONCE);
    if (asTrial) this.discard('deferred');
    else if (!isLast) this.post(DEFER);
    await this.checked(checking);
  }

  /** While this is on, a statement that would break a deferred constraint fails at once. A rollback turns it off. */
  setStrict(on: boolean): void {
    if (this.plan.defers && !this.plan.isolatesRows) this.post(on ? CHECK_AT_ONCE : DEFER);
  }

  /** False if they are calls that the transaction is to be given up for. Throw `CallsPending` then. */
  async waitFor(waits: readonly Wait[]): Promise<boolean> {
    const { callWaitMs } = this.locking;
    const all = Promise.all(waits.map(({ until }) => until));
    this.mustStay ||= waits.some(({ step }) => this.plan.heldCalls.has(step));

    if (this.mustStay || !Number.isFinite(callWaitMs) || !waits.every(({ outlivesRun }) => outlivesRun)) {
      await this.outlast(all);
      return true;
    }
    return (
      callWaitMs > 0 &&
      this.outlast(within(callWaitMs, all)).then(
        () => true,
        () => false,
      )
    );
  }

  /** Waits for something other than Postgres, and keeps the transaction alive meanwhile. */
  async outlast(waiting: Promise<unknown>): Promise<void> {
    const beat = (): unknown => this.connection.inFlight === 0 && this.connection.query('select').catch(() => {});
    const timer = setInterval(beat, HEARTBEAT_MS);
    const startedAt = performance.now();
    await waiting.finally(() => clearInterval(timer));
    this.waitedMs += performance.now() - startedAt;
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

  private assumed(): Promise<unknown> | undefined {
    return this.assumptions.length > 0 ? this.checked(Promise.all(this.assumptions)) : undefined;
  }

  private await(assumption: Promise<unknown>): void {
    this.assumptions.push(assumption);
    this.follow(assumption, () => {
      this.assumptions = this.assumptions.filter((each) => each !== assumption);
    });
  }

  private setTenant(values: readonly string[] | undefined): void {
    const { tenancy } = this.plan.type;
    if (tenancy && values) this.follow(setTenantSettings(this.connection, tenancy, values));
  }

  private awaitTables(locks: Statement): void {
    const { tableWaitMs } = this.locking;
    const askedAt = performance.now();
    if (tableWaitMs > 0) this.follow(this.connection.execute(LIMIT_WAIT, [`${tableWaitMs}`]));

    const waiting = this.connection.execute(locks).catch((error: { code?: string }) => {
      this.mayHoldSessionLocks ||= error.code !== IN_FAILED_TRANSACTION;
      throw error.code === LOCK_NOT_AVAILABLE && tableWaitMs > 0 ? new TableBusy() : error;
    });
    this.follow(waiting, () => {
      this.waitedMs += performance.now() - askedAt;
    });
    if (tableWaitMs > 0) this.follow(this.connection.execute(LIMIT_WAIT, ['0']));
  }

  private post(bookkeeping: Statement): void {
    this.follow(this.connection.execute(bookkeeping));
  }

  private follow(sent: Promise<unknown>, onDone?: () => void): void {
    sent.then(onDone, (error: unknown) => {
      // Behind a step's statement that failed, everything fails until the next rollback.
      if ((error as { code?: string }).code !== IN_FAILED_TRANSACTION) this.fault ??= error;
    });
  }
}

function wrongAssumption(): never {
  throw new WrongAssumption();
}

/** SQL has no statement that raises an error, so a guard fails by casting its message to a number. */
function isGuardError(error: unknown): boolean {
  return isPostgresError(error) && error.code === '22P02';
}
