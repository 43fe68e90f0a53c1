import type { Plan } from '../plan/plan.js';
import { type Connection, SESSION_RESETS, type Statement, statement } from '../postgres/connection.js';
import { IN_FAILED_TRANSACTION, LOCK_NOT_AVAILABLE } from '../postgres/error-class.js';
import { calling, settingCalls } from '../target/settings.js';
import { LOCKED_AT } from '../target/statements.js';
import { memoize } from '../util/memoize.js';
import type { Element } from './encode.js';
import type { History } from './history.js';
import { InFlight, WrongAssumption } from './in-flight.js';
import type { LockKey } from './lock-keys.js';
import type { LockScope } from './locks.js';
import { PlanCheck, type Series } from './plan-check.js';
import type { Preamble } from './preamble.js';
import { type Answer, send } from './send.js';
import { TenantScope } from './tenant-scope.js';
import { Waiter } from './waiter.js';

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

/** What a transaction locks, and how long it waits. A limit of zero is none. */
export interface Locking {
  readonly scope: LockScope;
  readonly keys: readonly LockKey[];
  readonly tableWaitMs: number;
  readonly rowWaitMs: number;
  readonly statementMs: number;
  /** How long it waits for calls that can go on without it, before it ends with `CallsPending`. */
  readonly callWaitMs: number;
}

export class KeysBusy extends Error {
  constructor(readonly keys: ReadonlySet<LockKey>) {
    super('Another transaction has some of the keys.');
  }
}

export class TableBusy extends Error {}

/** The transactions of one plan on one connection: their settings, locks, savepoints and ends. */
export class Session {
  readonly inFlight: InFlight;
  readonly planCheck: PlanCheck;
  readonly waiter: Waiter;
  readonly tenant: TenantScope;
  /** Savepoints that were released after a write. Past 64 in a transaction, they slow the whole server. */
  keptSavepoints = 0;
  /** The rows that need the keys which this transaction has missed have been left out. */
  goesWithoutMissed = false;

  private tableWaitedMs = 0;
  private missedKeys: Promise<ReadonlySet<LockKey>> | undefined;
  private hasLimits = false;
  /** Its last statements have not been waited for. If one fails, so does the commit. */
  private isTrailing = false;
  private mayHoldSessionLocks = false;

  constructor(
    readonly connection: Connection,
    readonly plan: Plan,
    readonly history: History,
    private readonly preamble: Preamble,
    private readonly locking: Locking,
    series?: Series,
    /** What the tenant gives the type's `settings`. */
    settingValues?: readonly string[],
  ) {
    this.inFlight = new InFlight(connection);
    this.planCheck = new PlanCheck(connection, this.inFlight, preamble, history, series);
    this.waiter = new Waiter(connection, plan, locking.callWaitMs);
    this.tenant = new TenantScope(connection, plan, settingValues, this.inFlight);
  }

  /** How long it has waited for locks on tables, and for calls. */
  get waitedMs(): number {
    return this.tableWaitedMs + this.waiter.waitedMs;
  }

  /** A statement that times out has only passed the limit for a batch, and not the type's own. */
  get hasShortLimit(): boolean {
    return this.locking.statementMs < this.plan.type.statementTimeoutMs;
  }

  begin(): void {
    const { connection, locking } = this;
    const reservation = connection.isNested ? undefined : this.preamble.reservations?.[locking.scope];
    this.missedKeys = undefined;
    this.goesWithoutMissed = false;
    this.hasLimits = false;
    this.waiter.noteBegin();
    this.keptSavepoints = 0;
    this.planCheck.noteBegin();
    this.isTrailing = false;

    this.inFlight.track(connection.begin());
    if (reservation) {
      // All this goes out at once, so that the session's locks are never left to a worker that may freeze.
      this.awaitTables(reservation);
      this.inFlight.track(connection.commit());
      this.inFlight.track(connection.begin());
    }
    this.inFlight.send(this.preamble.settings);
    if (reservation) {
      this.lock();
      this.inFlight.send(UNLOCK_SESSION);
    }
    this.tenant.begin();
  }

  /**
   * Takes the plan's locks, unless it has asked for them already, and gives the keys that another transaction has. Call
   * it where no rollback to a savepoint will give them up.
   */
  lock(): Promise<ReadonlySet<LockKey>> {
    if (this.missedKeys) return this.missedKeys;
    const { scope, keys } = this.locking;
    this.waiter.holdsLocks = true;

    this.awaitTables(this.preamble.locks[scope]);
    const trying = keys.length > 0 ? this.connection.execute(this.preamble.tryKeys, [`{${keys}}`]) : undefined;
    this.missedKeys = trying?.then(({ rows }) => new Set(rows.map(([key]) => Number(key)))) ?? NO_KEYS;
    this.inFlight.track(this.missedKeys);
    return this.missedKeys;
  }

  /** Makes sure of the locks for what it reads next. Throws `KeysBusy`. */
  async requireLocks(): Promise<void> {
    const locking = this.lock();
    this.tenant.enterSchema();
    const missed = await this.checked(locking);
    if (missed.size > 0 && !this.goesWithoutMissed) throw new KeysBusy(missed);
  }

  /**
   * The commit may go out right behind the steps' last statements, since nothing needs to hear of the catalog first. A
   * mere ANALYZE then has the steps run again, which must not happen to a hook.
   */
  get mayTrail(): boolean {
    const { singleReasons, isolatesRows, makesCalls } = this.plan;
    return this.planCheck.isSteady && !makesCalls && (singleReasons.length > 0 || isolatesRows);
  }

  /** Leaves the steps' last statements unanswered. It must be rejected if one of them fails. */
  trail(succeeding: Promise<unknown>): void {
    this.isTrailing = true;
    this.inFlight.track(succeeding);
  }

  /** Fails the transaction if the catalog has changed. */
  requireCurrentPlan(): Promise<void> | void {
    return this.isTrailing ? this.planCheck.assume() : this.planCheck.require();
  }

  /**
   * Makes way for Rowgate's own records, which are subject neither to the type's timeout nor to a role that a step took.
   * @param isRowDone nothing that the steps have left on the connection is wanted any more
   */
  endSteps(isRowDone: boolean): void {
    if (!this.hasLimits) return;

    if (!this.plan.leavesState) this.inFlight.send(NO_LIMITS);
    else {
      const resets = isRowDone && !this.connection.isNested ? SESSION_RESETS : [...OWN_ROLE, NO_LIMITS];
      for (const each of [...resets, this.preamble.settings]) this.inFlight.send(each);
      if (resets !== SESSION_RESETS) return;

      // Deferred triggers have yet to run.
      this.tenant.begin();
      this.tenant.enterSchema();
    }
  }

  /** For Rowgate's own statements amid the steps, which then go on in the role that they had taken. */
  async inOwnRole<Result>(work: () => Promise<Result>): Promise<Result> {
    const { connection } = this;
    if (!this.plan.leavesState) return this.checked(work());

    const taken = `select session_user, current_setting('role') as role`;
    const { rows } = await this.checked(connection.query<{ session_user: string; role: string }>(taken));
    const { session_user = '', role = '' } = rows[0] ?? {};

    for (const each of OWN_ROLE) this.inFlight.send(each);
    const result = await this.checked(work());
    await connection.query(calling(settingCalls({ session_authorization: session_user, role })));
    return result;
  }

  /** @param isDurable false does not wait for the disk, so that a crash of Postgres may yet undo the transaction */
  async commit(isDurable = true): Promise<void> {
    if (!isDurable) this.inFlight.send(NO_FLUSH);
    await this.checked(this.connection.commit(isDurable && !this.isTrailing));
    if (this.connection.isNested) await this.checked(this.tenant.leave());
  }

  async rollback(): Promise<void> {
    await this.connection.rollback();
    await this.inFlight.throwFault();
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

    if (this.hasLimits) return;

    this.lock();
    this.inFlight.send(LIMITS, [`${this.locking.rowWaitMs}`, `${this.locking.statementMs}`]);
    this.tenant.enterSchema();
    // The mark changes with the role and the search path too. And a mere ANALYZE must not have a call made again.
    if (!this.plan.leavesState && !this.plan.makesCalls) this.planCheck.takeFirstMark();
    this.hasLimits = true;
    this.waiter.hasStatements = true;
    if (this.locking.keys.length > 0 && !this.goesWithoutMissed) this.inFlight.require(this.requireLocks());
  }

  save(name: string): void {
    this.inFlight.sendPostponed();
    this.beginSteps();
    this.inFlight.send(commandOf(`savepoint ${name}`));
  }

  release(name: string): void {
    this.keptSavepoints++;
    this.inFlight.send(commandOf(`release ${name}`));
  }

  /** Undoes all since the savepoint, and keeps it. */
  restore(name: string): void {
    this.inFlight.track(this.connection.query(`rollback to ${name}`));
  }

  /** Undoes all since the savepoint, and drops it. */
  discard(name: string): void {
    this.planCheck.forgetMark();
    this.inFlight.track(this.connection.query(`rollback to ${name}; release ${name}`));
  }

  send(operations: readonly (readonly Element[])[]): Promise<Answer[]> {
    this.planCheck.forgetMark();
    return this.inFlight.onceConditionsHold(send(this.connection, operations));
  }

  /**
   * Runs the checks that would otherwise wait for the real commit.
   * @param then `undo` leaves them queued, and each constraint as deferred or immediate as it was
   */
  async checkDeferred(then: 'undo' | 'goOn' | 'commit'): Promise<void> {
    if (then === 'undo') this.save('deferred');
    const checking = this.connection.execute(CHECK_AT_ONCE);
    if (then === 'undo') this.discard('deferred');
    else if (then === 'goOn') this.inFlight.send(DEFER);
    await this.checked(checking);
  }

  /** While this is on, a statement that would break a deferred constraint fails at once. A rollback turns it off. */
  setStrict(on: boolean): void {
    if (this.plan.defers && !this.plan.isolatesRows) this.inFlight.send(on ? CHECK_AT_ONCE : DEFER);
  }

  /** Where some bookkeeping has failed, that is the cause of whatever fails after it. */
  checked<Result>(result: Promise<Result>): Promise<Result> {
    return this.inFlight.checked(result);
  }

  private awaitTables(locks: Statement): void {
    const { tableWaitMs } = this.locking;
    const askedAt = performance.now();
    if (tableWaitMs > 0) {
      // Giving up leaves a lock of the session behind. Should the worker freeze just then, only the limit on idle time
      // frees that lock, and a failure outside any savepoint would undo the limit.
      this.inFlight.send(commandOf('savepoint tables'));
      this.inFlight.send(LIMIT_WAIT, [`${tableWaitMs}`]);
    }

    const waiting = this.connection.execute(locks).catch((error: { code?: string }) => {
      this.mayHoldSessionLocks ||= error.code !== IN_FAILED_TRANSACTION;
      throw error.code === LOCK_NOT_AVAILABLE && tableWaitMs > 0 ? new TableBusy() : error;
    });
    this.inFlight.track(waiting, () => {
      this.tableWaitedMs += performance.now() - askedAt;
    });
    if (tableWaitMs > 0) {
      this.inFlight.send(LIMIT_WAIT, ['0']);
      this.inFlight.send(commandOf('release tables'));
    }
  }
}
