import type { Tenant } from '../../engine/tenant.js';
import { isSharedByTenants, isWriteLock, type LockKey, LockKeys } from '../../executor/lock-keys.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { Plan } from '../../plan/plan.js';
import type { Job } from './job.js';
import { rowsToRun } from './job.js';

/** Another batch will soon be done with a key. */
const KEY_WAIT_MS = 10;
const LONGEST_KEY_WAIT_MS = 200;
/** Of the messages that have met a row which another program has locked, one tries again this often. */
const ROW_WAIT_MS = 300;

/** Two jobs with one of these in common keep their order. Undefined for one that keeps its order with every job. */
export type OrderKeys = readonly (LockKey | string)[] | undefined;

interface Keys {
  readonly plan: Plan;
  readonly locks: readonly LockKey[] | undefined;
  readonly order: OrderKeys;
}

interface Wait {
  readonly cause: 'key' | 'row';
  readonly count: number;
  readonly since: number;
}

/** Knows which of a type's messages may run now and side by side, and which must wait behind an earlier one. */
export class Scheduler {
  private readonly keys = new WeakMap<Job, Keys>();
  private readonly waits = new WeakMap<Job, Wait>();
  private readonly predictors = new WeakMap<Plan, LockKeys>();
  private readonly tenants = new WeakMap<Job, Tenant>();
  /** When a message last gave up on a locked row, and when one last got such a row. */
  private rowMissedAt = 0;
  private rowFreedAt = 0;

  constructor(private readonly pipeline: Pick<Pipeline, 'type' | 'tenantOf'>) {}

  tenantOf(job: Job): Tenant {
    let tenant = this.tenants.get(job);
    if (!tenant) {
      const inputs = rowsToRun(this.pipeline.type, job, undefined);
      tenant = this.pipeline.tenantOf(typeof inputs === 'string' ? undefined : inputs[0]);
      this.tenants.set(job, tenant);
    }
    return tenant;
  }

  /** Brings each tenant's jobs together, as far as none then overtakes a job with which it must keep its order. */
  byTenant(plan: Plan, jobs: readonly Job[]): Job[] {
    const groups: Job[][] = [];
    /** The last group of each tenant, and the last one with each key. */
    const ofTenant = new Map<string, number>();
    const withKey = new Map<LockKey | string, number>();
    let barrier = 0;

    for (const job of jobs) {
      const { key: tenant } = this.tenantOf(job);
      const order = this.orderOf(job, plan);
      const earliest = order
        ? order.reduce<number>((most, key) => Math.max(most, withKey.get(key) ?? 0), barrier)
        : groups.length - 1;

      let place = ofTenant.get(tenant);
      if (place === undefined || place < earliest) place = groups.push([]) - 1;
      groups[place]?.push(job);

      ofTenant.set(tenant, place);
      for (const key of order ?? []) withKey.set(key, place);
      if (!order) barrier = place;
    }
    return groups.flat();
  }

  lockKeysOf(job: Job, plan: Plan): readonly LockKey[] | undefined {
    return this.keysOf(job, plan).locks;
  }

  noteWaiting(jobs: readonly Job[], cause: Wait['cause']): void {
    const since = performance.now();
    if (cause === 'row') this.rowMissedAt = since;
    for (const job of jobs) this.waits.set(job, { cause, since, count: (this.waits.get(job)?.count ?? 0) + 1 });
  }

  noteDone(jobs: Iterable<Job>): void {
    for (const job of jobs) {
      const wait = this.waits.get(job);
      if (!wait) continue;

      // One transaction may have held the rows of all the others too.
      if (wait.cause === 'row' && wait.since > this.rowFreedAt) this.rowFreedAt = performance.now();
      this.waits.delete(job);
    }
  }

  /** Those of the jobs that may not run yet for a lock, each with the time after which it is worth asking again. */
  waitsOf(jobs: readonly Job[]): Map<Job, number> {
    const now = performance.now();
    const waits = new Map<Job, number>();
    let longest: { job: Job; since: number } | undefined;

    for (const job of jobs) {
      const wait = this.waits.get(job);
      if (wait?.cause === 'key')
        waits.set(job, wait.since + Math.min(KEY_WAIT_MS * wait.count, LONGEST_KEY_WAIT_MS) - now);
      else if (wait && wait.since > this.rowFreedAt) {
        waits.set(job, Math.max(this.rowMissedAt + ROW_WAIT_MS - now, 1));
        if (!longest || wait.since < longest.since) longest = { job, since: wait.since };
      }
    }

    if (longest && now >= this.rowMissedAt + ROW_WAIT_MS) waits.delete(longest.job);
    for (const [job, ms] of waits) if (ms <= 0) waits.delete(job);
    return waits;
  }

  /** The jobs, in order, that are neither held nor behind one that is. */
  free(plan: Plan, jobs: readonly Job[], isHeld: (job: Job) => boolean): readonly Job[] {
    return this.deal(plan, jobs, isHeld, 1)[0] ?? [];
  }

  /** Deals those jobs out in up to `count` shares that have no key in common. One that would join two is left out. */
  deal(plan: Plan, jobs: readonly Job[], isHeld: (job: Job) => boolean, count: number): (readonly Job[])[] {
    if (count === 1 && !jobs.some(isHeld)) return jobs.length > 0 ? [jobs] : [];

    const shares = Array.from({ length: count }, (): Job[] => []);
    const leftOut: Job[] = [];
    const owners = new Map<LockKey | string, Job[]>();

    for (const [index, job] of jobs.entries()) {
      const order = this.orderOf(job, plan);
      if (!order && (isHeld(job) || leftOut.length > 0 || (count > 1 && index > 0))) break;

      let share = isHeld(job) ? leftOut : undefined;
      for (const key of order ?? []) {
        const owner = owners.get(key);
        if (owner) share = share && share !== owner ? leftOut : owner;
      }
      share ??= shares.reduce((least, each) => (each.length < least.length ? each : least));

      share.push(job);
      for (const key of order ?? []) owners.set(key, share);
      if (!order && count > 1) break;
    }
    return shares.filter(({ length }) => length > 0);
  }

  orderOf(job: Job, plan: Plan): OrderKeys {
    const { type, sharedLocks } = plan;
    if (!type.tenancy) return this.keysOf(job, plan).order;

    const locks = sharedLocks && (sharedLocks.length > 0 ? this.keysOf(job, plan).locks : []);
    const tenant = `\0\0${this.tenantOf(job).key}`;
    return locks && [...locks.filter((key) => isSharedByTenants(plan, key)), ...ownKeysOf(job), tenant];
  }

  private keysOf(job: Job, plan: Plan): Keys {
    const known = this.keys.get(job);
    if (known?.plan === plan) return known;
    const predictor = this.predictors.get(plan) ?? new LockKeys(plan);
    this.predictors.set(plan, predictor);

    const inputs = rowsToRun(plan.type, job, undefined);
    const locks = predictor.of(typeof inputs === 'string' ? [] : inputs);
    const own = ownKeysOf(job);
    const order = locks && plan.runsInParallel ? [...locks.filter((key) => isWriteLock(plan, key)), ...own] : undefined;

    const keys = { plan, locks, order };
    this.keys.set(job, keys);
    return keys;
  }
}

function ownKeysOf({ key, orderKey }: Job): string[] {
  return orderKey === undefined ? [key] : [key, `\0${orderKey}`];
}
