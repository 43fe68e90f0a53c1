import { isCurrent, loadPlan } from '../batch/load-plan.js';
import type { Plan } from '../batch/plan/plan.js';
import { Session } from '../batch/session.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowRun } from '../engine/row-run.js';
import type { Database } from '../postgres/database.js';
import { classify, DatabaseFault } from '../postgres/error-class.js';

/** How often a busy type looks for changes to its tables. */
const PLAN_AGE_MS = 5000;
const RENEW_AFTER_MS = 4500;
/** After a clash with another transaction, a type runs beside none for this long. */
const CONTENDED_MS = 10_000;
const MOST_TRIES = 50;

/** A type with a plan that follows the catalog, and sessions that run again when the fault is not the message's. */
export class PlannedType {
  private plan: Plan | undefined;
  private checkedAt = Number.NEGATIVE_INFINITY;
  /** The check that `renewAhead` last tried to follow. */
  private renewedAfter: number | undefined;
  private contendedUntil = 0;

  /** @param firstStep the top-level step that rows begin at, from 0 */
  constructor(
    readonly db: Database,
    readonly type: MessageType,
    private readonly firstStep?: number,
  ) {}

  /** Throws `DefinitionError` if the type does not fit the database. */
  async refresh(): Promise<Plan> {
    this.checkedAt = Number.NEGATIVE_INFINITY;
    const plan = await this.db.withConnection((connection) => loadPlan(connection, this.type, this.plan));
    this.plan = plan.firstStep === this.firstStep ? plan : { ...plan, firstStep: this.firstStep };
    this.checkedAt = performance.now();
    return this.plan;
  }

  /** Looks for changes beside the messages, shortly before one would have to wait for that. `refresh` deals with any. */
  renewAhead(): void {
    const { plan, checkedAt } = this;
    const askedAt = performance.now();
    if (!plan || askedAt - checkedAt < RENEW_AFTER_MS || this.renewedAfter === checkedAt) return;

    this.renewedAfter = checkedAt;
    this.db
      .withConnection((connection) => loadPlan(connection, this.type, plan))
      .then((found) => {
        if (found === plan && this.checkedAt === checkedAt) this.checkedAt = askedAt;
      })
      .catch(() => {});
  }

  async current(): Promise<Plan> {
    return this.plan && performance.now() - this.checkedAt < PLAN_AGE_MS ? this.plan : this.refresh();
  }

  /** Lends a session, which the work begins and commits. It runs again after a lost race or a change of the tables. */
  async withSession<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      const plan = await this.current();
      const contended = performance.now() < this.contendedUntil;

      try {
        return await this.db.withConnection((connection) => work(new Session(connection, plan, contended)));
      } catch (error) {
        const errorClass = classify(error);
        if (errorClass !== 'contention' && errorClass !== 'stale' && errorClass !== 'mismatch') throw error;
        if (tries >= MOST_TRIES) throw new DatabaseFault('unavailable', (error as Error).message, { cause: error });

        if (errorClass === 'contention') this.contendedUntil = performance.now() + CONTENDED_MS;
        else if ((await this.refresh()) === plan && errorClass === 'mismatch') throw error;
      }
    }
  }

  /** Call before committing rows. A row must not be rejected for the type that a column used to have. */
  async review(session: Session, rows: readonly RowRun[]): Promise<void> {
    if (rows.every(({ errors }) => errors.length === 0)) return;

    if (!(await isCurrent(session.connection, session.plan))) throw new DatabaseFault('stale', 'A table has changed.');
  }
}
