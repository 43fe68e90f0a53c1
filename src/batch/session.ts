import { type Connection, type Statement, statement } from '../postgres/connection.js';
import type { Element } from './encode.js';
import type { Plan } from './plan/plan.js';
import { type Answer, send } from './send.js';
import { turnsOf } from './turns.js';

/** Postgres ends the transaction of a worker that has frozen or lost its link, and so frees its turns. */
const IDLE_LIMIT_MS = 10_000;
const HEARTBEAT_MS = 3000;
/** Batches that run side by side give way long before Postgres would look for a deadlock. */
const OPTIMISTIC_LOCK_WAIT_MS = 250;

/** Every statement looks rows up by key. A plan made while a table was empty must not scan it once it is full. */
const LOOKUP_PLANS = { enable_seqscan: 'off', enable_hashjoin: 'off', enable_mergejoin: 'off', jit: 'off' };

interface Preamble {
  readonly settings: Statement;
  readonly turns: Statement;
  readonly optimistic: boolean;
}

const CHECK_AT_ONCE = 'set constraints all immediate';
const NO_LIMITS = settingsStatement({ statement_timeout: 0, lock_timeout: 0 });
const preambles = [new WeakMap<Plan, Preamble>(), new WeakMap<Plan, Preamble>()] as const;

/** The transaction in which a batch runs. Bookkeeping is sent without waiting, and fails the next statement if it fails. */
export class Session {
  /** Savepoints that were released after a write. Past 64 in a transaction, they slow the whole server. */
  keptSavepoints = 0;
  /** How long other transactions have kept this one from its turns. */
  waitedMs = 0;
  private readonly preamble: Preamble;
  private hasTurns = false;
  private fault: unknown;

  constructor(
    readonly connection: Connection,
    readonly plan: Plan,
    contended: boolean,
  ) {
    const known = preambles[contended ? 1 : 0];
    this.preamble = known.get(plan) ?? preambleOf(plan, contended);
    known.set(plan, this.preamble);
  }

  /** It runs beside other batches that may want the same keys. */
  get optimistic(): boolean {
    return this.preamble.optimistic;
  }

  begin(): void {
    this.hasTurns = false;
    this.keptSavepoints = 0;
    this.waitedMs = 0;
    this.follow(this.connection.begin());
    this.post(this.preamble.settings);
  }

  /** The type's timeout is for its steps, not for Rowgate's own records. */
  liftLimits(): void {
    if (this.hasTurns) this.post(NO_LIMITS);
  }

  async commit(): Promise<void> {
    await this.checked(this.connection.commit());
  }

  /** The first savepoint also takes the turns: as late as can be, and where no rollback gives them up. */
  save(name: string): void {
    if (!this.hasTurns) this.takeTurns();
    this.command(`savepoint ${name}`);
  }

  release(name: string): void {
    this.keptSavepoints++;
    this.command(`release ${name}`);
  }

  /** Undoes all since the savepoint, and keeps it. */
  restore(name: string): void {
    this.command(`rollback to ${name}`);
  }

  /** Undoes all since the savepoint, and drops it. */
  discard(name: string): void {
    this.command(`rollback to ${name}; release ${name}`);
  }

  send(operations: readonly (readonly Element[])[]): Promise<Answer[]> {
    return this.checked(send(this.connection, operations));
  }

  /** Runs the checks that would otherwise wait for the real commit. */
  async checkDeferred(): Promise<void> {
    await this.checked(this.connection.query(`${CHECK_AT_ONCE}; ${this.deferAgain}`));
  }

  /** While this is on, a statement that would break a deferred constraint fails at once. A rollback turns it off. */
  setStrict(on: boolean): void {
    if (this.plan.deferred.length > 0) this.command(on ? CHECK_AT_ONCE : this.deferAgain);
  }

  private get deferAgain(): string {
    return `set constraints ${this.plan.deferred.join(', ')} deferred`;
  }

  /** Waits for something other than Postgres, and keeps the transaction alive meanwhile. */
  async outlast(waiting: Promise<unknown>): Promise<void> {
    const beat = (): unknown => this.connection.inFlight === 0 && this.connection.query('select').catch(() => {});
    const timer = setInterval(beat, HEARTBEAT_MS);
    await waiting.finally(() => clearInterval(timer));
  }

  async checked<Result>(result: Promise<Result>): Promise<Result> {
    try {
      return await result;
    } catch (error) {
      throw this.fault ?? error;
    }
  }

  private takeTurns(): void {
    const askedAt = performance.now();
    this.hasTurns = true;

    this.post(this.preamble.turns, () => {
      this.waitedMs = performance.now() - askedAt;
    });
  }

  private post(bookkeeping: Statement, onDone?: () => void): void {
    this.follow(this.connection.execute(bookkeeping), onDone);
  }

  private command(text: string): void {
    this.follow(this.connection.query(text));
  }

  private follow(sent: Promise<unknown>, onDone?: () => void): void {
    sent.then(onDone, (error: unknown) => {
      // Behind a step's statement that failed, everything fails until the next rollback.
      if ((error as { code?: string }).code !== '25P02') this.fault ??= error;
    });
  }
}

function preambleOf(plan: Plan, contended: boolean): Preamble {
  const { timezone, statementTimeoutMs, allSteps } = plan.type;
  const { locks, optimistic } = turnsOf(plan, contended);
  // A script that keeps the thread busy also stops the heartbeat.
  const calls = allSteps.some(({ kind, before, after }) => kind === 'script' || before || after);

  const settings = settingsStatement({
    datestyle: 'ISO',
    timezone,
    idle_in_transaction_session_timeout: IDLE_LIMIT_MS + (calls ? statementTimeoutMs : 0),
    ...(plan.runsUserCode ? {} : { ...LOOKUP_PLANS, plan_cache_mode: 'force_generic_plan' }),
  });
  const limits = settingCalls({
    statement_timeout: statementTimeoutMs,
    ...(optimistic ? { lock_timeout: OPTIMISTIC_LOCK_WAIT_MS } : {}),
  });
  // The limits come last, so that waiting for a turn counts against neither.
  return { settings, turns: calling([...locks, ...limits]), optimistic };
}

function settingsStatement(settings: Record<string, string | number>): Statement {
  return calling(settingCalls(settings));
}

function settingCalls(settings: Record<string, string | number>): string[] {
  return Object.entries(settings).map(
    ([name, value]) => `set_config('${name}', '${String(value).replaceAll("'", "''")}', true)`,
  );
}

/** Makes the calls in order, and gives no column to parse. */
function calling(calls: readonly string[]): Statement {
  return statement(`select from (select ${calls.join(', ')} offset 0) calls`);
}
