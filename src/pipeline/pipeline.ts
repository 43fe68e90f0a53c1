import { setTimeout as sleep } from 'node:timers/promises';
import type { MessageType } from '../definition/message-type.js';
import { forgetCalls } from '../engine/call-memory.js';
import type { RowInput } from '../engine/row-run.js';
import { NO_TENANT, type Tenant, tenantOf } from '../engine/tenant.js';
import { Execution, type Progress, type Work } from '../executor/execution.js';
import { WrongAssumption } from '../executor/in-flight.js';
import { PlanOutdated, type Series, showsChanges } from '../executor/plan-check.js';
import { KeysBusy, Session, TableBusy } from '../executor/session.js';
import { CallsPending } from '../executor/waiter.js';
import { isMisfit } from '../plan/load-plan.js';
import type { Plan } from '../plan/plan.js';
import { RemoteOutage } from '../plan/remote-database.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import type { PostgresError } from '../postgres/error-class.js';
import { classify, isPostgresError, LOCK_NOT_AVAILABLE } from '../postgres/error-class.js';
import { BusyPoller } from './busy-poller.js';
import { type Fault, FaultPolicy, SECOND_ROW_WAIT_MS, withFault } from './fault-policy.js';
import { tuneCollector } from './garbage.js';
import { LockPolicy } from './lock-policy.js';
import { LockWatch } from './lock-watch.js';
import type { Origin, Part } from './origin.js';
import { type Planned, Plans } from './plans.js';
import { Run } from './run.js';
import { Tenants } from './tenants.js';

/** The one way in which the rows of a type reach Postgres: claim, check, execute, record, commit. */
export class Pipeline {
  readonly lockWatch: LockWatch;
  readonly lockPolicy: LockPolicy;

  private readonly policy = new FaultPolicy();
  private readonly poller = new BusyPoller();
  private readonly plans: Plans;

  /** The type's own steps change the catalog, so only the start of a transaction shows whether the plan is current. */
  private changesCatalog = false;

  /** @param firstStep the top-level step that rows begin at, from 0 */
  constructor(
    readonly db: Database,
    readonly type: MessageType,
    firstStep?: number,
  ) {
    this.plans = new Plans(db, type, firstStep);
    this.lockPolicy = new LockPolicy(db);
    this.lockWatch = new LockWatch(db);
    tuneCollector();
  }

  /** Reads the catalog anew. Throws `DefinitionError` if the type does not fit the database. */
  prepare(): Promise<void> {
    return this.plans.prepare();
  }

  /** For a type with tenants it is a blank one, unless the tenant can be run. */
  async plan(tenant = NO_TENANT): Promise<Plan> {
    return (await this.plans.of(tenant)).plan;
  }

  tenantOf(input: RowInput | undefined): Tenant {
    return tenantOf(this.type, input, this.db.schemaName);
  }

  /** Runs items in order, in as many transactions as it takes. If it throws, the fault is no item's. */
  async run<Item extends object>(origin: Origin<Item>, items: readonly Item[]): Promise<void> {
    const tenants = this.type.tenancy && new Tenants(this.type, this.db.schemaName, origin);
    const run = new Run(origin, items, tenants, this.policy, this.lockPolicy);

    try {
      await this.runAll(run);
    } finally {
      run.calls?.close(items);
    }
  }

  private async runAll<Item extends object>(run: Run<Item>): Promise<void> {
    while (run.goesOn) {
      const tenant = run.nextTenant;
      const planned = this.plans.known(tenant) ?? (await this.plans.renew(tenant));
      this.changesCatalog ||= mayChangeCatalog(planned.plan);
      if (planned.plan.hasLimitedCalls) run.startCalls();
      if (run.calls) {
        run.ready = await run.calls.ready(run.left, planned.plan);
        if (run.ready === 0) continue;
      }

      await this.lockPolicy.lookForOldWorkers();
      try {
        run.items = [];
        await this.db.withConnection(async (connection) => {
          const series: Series = {};
          try {
            do await this.transact(run, planned, connection, series);
            while (!run.calls && run.goesOn && this.plans.known(run.nextTenant) === planned);
          } finally {
            await run.requireCommitted();
          }
        });
      } catch (error) {
        if (run.items.length === 0 || error instanceof RemoteOutage) throw error;
        await this.recover(run, planned, error);
      }
    }
  }

  private async transact<Item extends object>(
    run: Run<Item>,
    planned: Planned,
    connection: Connection,
    series: Series,
  ): Promise<void> {
    const { policy } = this;
    const { plan, history, preamble } = planned;
    const tenant = run.nextTenant;
    const choice = run.choose(planned);
    const { blocked } = policy.treatmentOf(choice.items[0] as Item);
    const startedAt = performance.now();
    Object.assign(run, { items: choice.items, isInSteps: false });

    const isSmall = choice.items.length === 1 && run.left.length > 1 && showsChanges(connection);
    const locking = run.lockingFor(plan, choice, connection);
    const session = new Session(
      connection,
      plan,
      history,
      preamble,
      locking,
      isSmall ? series : undefined,
      tenant.values,
    );
    const endWatch = this.lockWatch.watch(connection, blocked && SECOND_ROW_WAIT_MS / 2);
    // Any other type gains more from further connections, and a worker with other work does not sleep for long.
    if (session.mayTrail && !plan.runsInParallel && this.db.connections.busy === 1) this.poller.noteTransaction();

    try {
      if (run.committing) session.inFlight.assume(run.committing.done);
      session.begin();
      if (choice.keys && choice.items.length > 1) await run.lockKeys(session, choice);
      if (run.items.length === 0) return await session.rollback();

      const done = await this.runPart(run, session, run.origin.open(session, run.items), planned.fault);
      if (done.length === 0) return;

      policy.size.noteDone(run.items.length, done.length, run.workMs);
      if (blocked) this.lockWatch.clear();
      run.noteDone(done);
    } catch (error) {
      run.workMs = performance.now() - startedAt - session.waitedMs;
      await session.abandon();
      throw error;
    } finally {
      endWatch();
    }
  }

  private async runPart<Item extends object>(
    run: Run<Item>,
    session: Session,
    part: Part<Item>,
    tenantFault: Fault | undefined,
  ): Promise<readonly Item[]> {
    const { changesCatalog } = this;
    const { fault, withSavepoints } = this.policy.treatmentOf(run.items[0] as Item);
    const { tenants } = run;
    const tenant = tenants?.of(run.items[0] as Item) ?? NO_TENANT;
    const execute = (work: Work) =>
      new Execution(session, {
        ...(tenants?.confine(work, tenant, tenantFault) ?? work),
        withSavepoints: withSavepoints || work.withSavepoints,
      });

    if (changesCatalog) await session.requireCurrentPlan();

    const work = await session.checked(part.claim());
    const startedAt = performance.now() - session.waitedMs;
    if (tenants && !tenants.confirm(run.items, work, tenant)) return session.rollback().then(() => []);

    let execution = execute(fault ? withFault(this.type, work, fault) : work);

    for (;;) {
      run.isInSteps = true;
      let progress: Progress = await execution.next();
      for (let more = await part.more?.(progress); more; more = await part.more?.(progress)) {
        execution = execute(more);
        progress = await execution.next();
      }

      await session.inFlight.awaitConditions();
      run.workMs = performance.now() - session.waitedMs - startedAt;

      // By now the transaction holds its tables' locks, so no migration can come between this check and the commit.
      session.endSteps(progress.pause !== 'midRow');
      if (!changesCatalog && progress.ran.length > 0) await session.requireCurrentPlan();
      run.isInSteps = false;
      const ending = await session.checked(part.record(progress));

      run.isInSteps = true;
      const isLast = progress.pause !== 'betweenRows' && 2 * run.items.length > run.left.length;
      // A job of many rows has further runs to come, and makes sure of its commits at its own end.
      const isFollowed = !isLast || (run.origin.itemsAre === 'rows' && run.items.length > 1);
      const mayHurry = ending === 'commitSoon' && isFollowed && !session.connection.isNested;
      const end = (): readonly Item[] | undefined => {
        const done = part.ended(progress, ending === 'commitSoon' && !mayHurry ? 'commit' : ending);
        if (done?.[0]) this.policy.noteDone(done[0]);
        if (done && ending !== 'rollback' && session.plan.makesCalls) {
          for (const { input } of progress.ran.flat()) forgetCalls(input.source);
        }
        return done;
      };

      if (mayHurry && !progress.pause && run.items.length === 1 && run.origin.itemsAre === 'jobs') {
        run.committing = { session, items: run.items, done: session.commit(false).then(() => void end()) };
        run.committing.done.catch(() => {});
        // Postgres commits while this thread prepares the next transaction.
        session.connection.flush();
        return run.items;
      }

      await (ending === 'rollback' ? session.rollback() : session.commit(!mayHurry));
      const done = end();
      if (done) return done;

      run.isInSteps = false;
      session.begin();
      await session.checked(part.reclaim?.() ?? Promise.resolve());
    }
  }

  /** Returns if the items are to run again. */
  private async recover<Item extends object>(run: Run<Item>, { plan, fault }: Planned, error: unknown): Promise<void> {
    if (error instanceof WrongAssumption) return;
    if (error instanceof KeysBusy) return run.park(plan, run.items, 'key');
    if (error instanceof TableBusy) return this.lockPolicy.noteTableBusy();
    if (error instanceof CallsPending) return run.startCalls()?.noteGivenUp(run.items[0] as Item, run.workMs);
    if (classify(error) === 'contention' && (error as PostgresError).code === LOCK_NOT_AVAILABLE) {
      if (!this.policy.noteBlocked(run.items, run.workMs)) return;

      this.lockWatch.noteGivenUp();
      return run.origin.parking ? run.park(plan, run.items, 'row') : sleep(SECOND_ROW_WAIT_MS);
    }

    const isMismatch = classify(error) === 'mismatch';

    if (error instanceof PlanOutdated || isMismatch) {
      const tenant = fault ? undefined : run.tenants?.of(run.items[0] as Item);
      const { plan: renewed } = await this.plans.renew(tenant ?? NO_TENANT);
      if (renewed.fingerprint.value !== plan.fingerprint.value) return;

      this.changesCatalog ||= !isMismatch;
      // What one tenant's schema lacks must not hold up the others.
      const holdsType =
        isPostgresError(error) && (!run.isInSteps || (!plan.schema && (await isMisfit(this.db, renewed, error))));
      if (holdsType) throw error;
    }
    this.policy.judge(error, run.items, run.isInSteps, run.origin.faultOf?.(error));
  }
}

function mayChangeCatalog({ leavesState, steps }: Plan): boolean {
  return leavesState && steps.some((step) => step?.kind === 'sql' && !step.isPreparable);
}
