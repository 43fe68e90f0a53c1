import { NO_TENANT, type Tenant } from '../engine/tenant.js';
import type { Locking, Session } from '../executor/session.js';
import type { Plan } from '../plan/plan.js';
import type { Connection } from '../postgres/connection.js';
import { SHARED_STATEMENT_MS } from './batch-size.js';
import { CallWait } from './call-wait.js';
import type { FaultPolicy } from './fault-policy.js';
import type { LockChoice, LockPolicy } from './lock-policy.js';
import type { Origin } from './origin.js';
import type { Planned } from './plans.js';
import type { Tenants } from './tenants.js';

/** How long a transaction that could lock keys instead waits for a whole table. */
const TABLE_WAIT_MS = 200;

/** How far the pipeline has come with some items, and which of them go in the next transaction, under what locks. */
export class Run<Item extends object> {
  /** Those in the transaction. */
  items: readonly Item[] = [];
  /** The user's code is running: in the steps, or at the commit. */
  isInSteps = false;
  /** How long its steps have taken, without the time spent waiting for tables and scripts. */
  workMs = 0;
  /** Set if its calls are waited for between transactions. */
  calls: CallWait<Item> | undefined;
  /** The most items that the next transaction may take. */
  ready = Number.POSITIVE_INFINITY;
  /** The last transaction, if the next has not waited for its commit. Its items count as done unless that fails. */
  committing: { readonly session: Session; readonly items: readonly Item[]; readonly done: Promise<void> } | undefined;

  /** @param tenants set for a type with `schema` or `settings` */
  constructor(
    readonly origin: Origin<Item>,
    public left: readonly Item[],
    readonly tenants: Tenants<Item> | undefined,
    private readonly policy: FaultPolicy,
    private readonly lockPolicy: LockPolicy,
  ) {}

  get goesOn(): boolean {
    const { left } = this;
    return left.length > 0 && (this.calls?.goesOn(left) ?? this.origin.goesOn?.(left) ?? true);
  }

  get nextTenant(): Tenant {
    return this.tenants?.of(this.left[0] as Item) ?? NO_TENANT;
  }

  startCalls(): CallWait<Item> | undefined {
    const { origin } = this;
    this.calls ??= origin.rowsOf && new CallWait(origin, origin.rowsOf);
    return this.calls;
  }

  choose({ plan, history }: Planned): LockChoice<Item> {
    const { origin, left, ready, tenants } = this;
    const isSingle = plan.singleReasons.length > 0 && origin.itemsAre === 'jobs';
    const isAlone = isSingle || plan.isolatesRows || plan.commitsEarly === 'always';
    const mayBeSlow = plan.runsUserSql && origin.parking !== undefined;
    const most = isAlone ? 1 : Math.min(this.policy.sizeFor(left, mayBeSlow), ready);
    const offered = left.slice(0, tenants ? tenants.countAlike(left, most) : most);
    const items = offered.length > 1 ? (origin.choose?.(offered, plan, history) ?? offered) : offered;

    const { parking } = origin;
    return this.lockPolicy.choose(
      plan,
      items,
      parking && ((item) => parking.keysOf(item, plan)),
      parking?.hasCompany || !this.policy.size.isMeasured,
    );
  }

  lockingFor(plan: Plan, choice: LockChoice<Item>, { isNested }: Connection): Locking {
    const { origin, calls, policy } = this;
    const { items, scope, keys = [], hasChoice } = choice;
    const { statementTimeoutMs } = plan.type;

    // A run whose items cannot be parked would otherwise go on trying for ever.
    const blockedMs =
      performance.now() - (policy.treatmentOf(items[0] as Item).blocked?.since ?? Number.POSITIVE_INFINITY);
    const givesWay =
      !origin.waitsForRows && !isNested && (origin.parking !== undefined || blockedMs < statementTimeoutMs);

    return {
      scope,
      keys: keys.length === 1 ? (keys[0] ?? []) : [...new Set(keys.flat())],
      tableWaitMs: hasChoice ? TABLE_WAIT_MS : 0,
      rowWaitMs: givesWay ? policy.rowWaitMs(items) : 0,
      statementMs: items.length > 1 ? Math.min(SHARED_STATEMENT_MS, statementTimeoutMs) : statementTimeoutMs,
      callWaitMs: origin.rowsOf && !isNested ? (calls?.patienceMs(items[0] as Item) ?? 0) : Number.POSITIVE_INFINITY,
    };
  }

  /** Leaves out the items whose keys another transaction has. */
  async lockKeys(session: Session, { items, keys }: LockChoice<Item>): Promise<void> {
    const missed = await session.checked(session.lock());
    session.goesWithoutMissed = true;

    const waiting = missed.size > 0 ? items.filter((_, index) => keys?.[index]?.some((key) => missed.has(key))) : [];
    if (this.policy.size.hasQuickItems) this.lockPolicy.judgeContention(items, waiting);
    if (waiting.length === 0) return;

    this.park(session.plan, waiting, 'key');
    const left = new Set(this.left);
    this.items = items.filter((item) => left.has(item));
  }

  park(plan: Plan, items: readonly Item[], cause: 'key' | 'row'): void {
    if (cause === 'key') this.lockPolicy.noteMissed(items);
    this.left = this.origin.parking?.park(items, cause, this.left, plan) ?? this.left;
  }

  noteDone(done: readonly Item[]): void {
    const { left } = this;
    const gone = done.every((item, index) => item === left[index]) ? undefined : new Set(done);
    this.left = gone ? left.filter((item) => !gone.has(item)) : left.slice(done.length);
  }

  /** If the commit that was not waited for has failed, the run goes back to its items, and fails as if it had waited. */
  async requireCommitted(): Promise<void> {
    const { committing } = this;
    this.committing = undefined;

    await committing?.done.catch(async (error: unknown) => {
      this.items = committing.items;
      this.left = [...committing.items, ...this.left];
      this.isInSteps = true;
      await committing.session.abandon();
      throw error;
    });
  }
}
