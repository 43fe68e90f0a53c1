import type { MessageType } from '../definition/message-type.js';
import { Execution, type Progress, type Work } from '../executor/execution.js';
import { History } from '../executor/history.js';
import { type Preamble, preambleOf } from '../executor/preamble.js';
import type { Series } from '../executor/session.js';
import { PlanOutdated, Session } from '../executor/session.js';
import { isMisfit, loadPlan } from '../plan/load-plan.js';
import type { Plan } from '../plan/plan.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { classify, DatabaseFault, isPostgresError } from '../postgres/error-class.js';
import { FaultPolicy, withFault } from './fault-policy.js';
import type { Origin, Part } from './origin.js';

interface Planned {
  readonly plan: Plan;
  readonly history: History;
  readonly preambles: Readonly<Record<'calm' | 'contended', Preamble>>;
}

/** How far a run has come. */
interface Run<Item> {
  readonly origin: Origin<Item>;
  left: readonly Item[];
  /** Those in the transaction. */
  items: readonly Item[];
  /** The user's code is running: in the steps, or at the commit. */
  isInSteps: boolean;
}

/** The one way in which the rows of a type reach Postgres: claim, check, execute, record, commit. */
export class Pipeline {
  private readonly policy = new FaultPolicy();
  private planned: Planned | undefined;
  /** The type's own steps change the catalog, so only the start of a transaction shows whether the plan is current. */
  private changesCatalog = false;
  /** A commit goes out together with the next claim, unless one has failed: its item must then be found. */
  private overlapsCommits = true;

  /** @param firstStep the top-level step that rows begin at, from 0 */
  constructor(
    readonly db: Database,
    readonly type: MessageType,
    private readonly firstStep?: number,
  ) {}

  /** Reads the catalog anew. Throws `DefinitionError` if the type does not fit the database. */
  async prepare(): Promise<Plan> {
    const known = this.planned;
    this.planned = undefined;

    const plan = { ...(await loadPlan(this.db, this.type)), firstStep: this.firstStep };
    const preamble = (contended: boolean) => preambleOf(plan, this.db.schemaName, contended);
    const history = known?.plan.fingerprint.value === plan.fingerprint.value ? known.history : new History();
    this.planned = { plan, history, preambles: { calm: preamble(false), contended: preamble(true) } };
    this.changesCatalog ||= plan.leavesState && plan.steps.some((step) => step?.kind === 'sql' && !step.isPreparable);
    return plan;
  }

  async plan(): Promise<Plan> {
    return this.planned?.plan ?? this.prepare();
  }

  /** Runs items in order, in as many transactions as it takes. If it throws, the fault is no item's. */
  async run<Item extends object>(origin: Origin<Item>, items: readonly Item[]): Promise<void> {
    const run: Run<Item> = { origin, left: items, items: [], isInSteps: false };
    const goesOn = (): boolean => run.left.length > 0 && (origin.goesOn?.(run.left) ?? true);

    while (goesOn()) {
      while (!this.planned) await this.prepare();
      const { planned } = this;
      try {
        run.items = [];
        await this.db.withConnection(async (connection) => {
          const series: Series = {};
          try {
            do await this.transact(run, planned, connection, series);
            while (goesOn());
          } finally {
            await this.requireCommitted(run, series);
          }
        });
      } catch (error) {
        if (run.items.length === 0) throw error;
        await this.recover(run, planned.plan, error);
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
    const { plan, history, preambles } = planned;
    const { origin } = run;

    const isAlone =
      plan.isolatesRows ||
      plan.commitsEarly === 'always' ||
      (origin.itemsAre === 'jobs' && plan.singleReasons.length > 0);
    const offered = run.left.slice(0, isAlone ? 1 : policy.sizeFor(run.left));
    const items = offered.length > 1 ? (origin.choose?.(offered, plan, history) ?? offered) : offered;
    Object.assign(run, { items, isInSteps: false });

    const isSmall = items.length === 1 && run.left.length > 1;
    const session = new Session(
      connection,
      plan,
      history,
      preambles[policy.isContended ? 'contended' : 'calm'],
      isSmall ? series : undefined,
    );
    let done: readonly Item[];
    try {
      done = await this.runPart(run, session, series, origin.open(session, items));
    } catch (error) {
      // What a step has left on the connection may have committed, or may not be subject to a rollback.
      if (plan.leavesState && run.isInSteps) await session.abandon();
      throw error;
    }

    policy.noteDone(items, done);
    run.left = without(run.left, done);
  }

  private async runPart<Item extends object>(
    run: Run<Item>,
    session: Session,
    series: Series,
    part: Part<Item>,
  ): Promise<readonly Item[]> {
    const { changesCatalog } = this;
    const { fault, withSavepoints } = this.policy.treatmentOf(run.items[0] as Item);
    const execute = (work: Work) =>
      new Execution(session, { ...work, withSavepoints: withSavepoints || work.withSavepoints });

    session.begin();
    if (changesCatalog) await session.requireCurrentPlan();
    const work = await session.checked(part.claim());
    await this.requireCommitted(run, series);
    let execution = execute(fault ? withFault(this.type, work, fault) : work);

    for (;;) {
      run.isInSteps = true;
      let progress: Progress = await execution.next();
      for (let more = await part.more?.(progress); more; more = await part.more?.(progress)) {
        execution = execute(more);
        progress = await execution.next();
      }

      // By now the transaction holds its tables' locks, so no migration can come between this check and the commit.
      session.endSteps(progress.pause !== 'midRow');
      if (!changesCatalog && progress.ran.length > 0) await session.requireCurrentPlan();
      run.isInSteps = false;
      const ending = await session.checked(part.record(progress));

      run.isInSteps = true;
      const isLast = progress.pause !== 'betweenRows' && 2 * run.items.length > run.left.length;
      const mayHurry = ending === 'commitSoon' && !isLast && !session.connection.isNested;
      if (ending === 'rollback') await session.rollback();
      else if (mayHurry && !progress.pause && this.overlapsCommits && run.items.length === 1) {
        series.committing = session.commit(false);
        series.committing.catch(() => {});
      } else await session.commit(!mayHurry);

      const done = part.ended(progress, ending === 'commitSoon' && !mayHurry ? 'commit' : ending);
      if (done) return done;

      run.isInSteps = false;
      session.begin();
      await session.checked(part.reclaim?.() ?? Promise.resolve());
    }
  }

  /** Its origin has been told that the last transaction committed. If it has not, nothing may follow. */
  private async requireCommitted<Item>(run: Run<Item>, series: Series): Promise<void> {
    const { committing } = series;
    series.committing = undefined;

    await committing?.catch((cause: Error) => {
      this.overlapsCommits = false;
      run.items = [];
      throw new DatabaseFault('unavailable', cause.message, { cause });
    });
  }

  /** Returns if the items are to run again. */
  private async recover<Item extends object>(run: Run<Item>, plan: Plan, error: unknown): Promise<void> {
    const isMismatch = classify(error) === 'mismatch';

    if (error instanceof PlanOutdated || isMismatch) {
      const renewed = await this.prepare();
      if (renewed.fingerprint.value !== plan.fingerprint.value) return;

      this.changesCatalog ||= !isMismatch;
      if (isPostgresError(error) && (!run.isInSteps || (await isMisfit(this.db, renewed, error)))) throw error;
    }
    this.policy.judge(error, run.items, run.isInSteps, run.origin.faultOf?.(error));
  }
}

function without<Item>(items: readonly Item[], done: readonly Item[]): readonly Item[] {
  if (done.every((item, index) => item === items[index])) return items.slice(done.length);

  const gone = new Set(done);
  return items.filter((item) => !gone.has(item));
}
