import type { Connection, Statement, TextResult } from '../postgres/connection.js';
import { DatabaseFault, isPostgresError } from '../postgres/error-class.js';
import type { History } from './history.js';
import { type InFlight, wrongAssumption } from './in-flight.js';
import type { Preamble } from './preamble.js';

/** ANALYZE too changes the mark, and a transaction that relies on it then runs again. So only a short one does. */
const SHORT_MS = 20;

/** The catalog is no longer what the plan rests on. */
export class PlanOutdated extends DatabaseFault {
  constructor() {
    super('stale', 'A table or a function has changed.');
  }
}

/** Small transactions that follow each other on one connection. They check a mark, which is far cheaper than the guard. */
export interface Series {
  /** Its value when the plan was last found current. */
  changeMark?: string | null | undefined;
  /** The mark was unchanged at the last check. */
  isSteady?: boolean;
}

/** A pooler has the mark parsed anew every time. Within one outer transaction, parsing it anew gives the same value. */
export function showsChanges({ prepares, isNested }: Connection): boolean {
  return prepares && !isNested;
}

/** Keeps a transaction from committing by a plan that the catalog no longer fits. */
export class PlanCheck {
  /** Asked for since the last statement of a step. */
  private changeMark: Promise<TextResult> | undefined;
  /** Outside a series: the mark before the steps, once Postgres has given it, and when it was asked for. */
  private first: { mark?: string | null | undefined; readonly at: number } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly inFlight: InFlight,
    private readonly preamble: Preamble,
    private readonly history: History,
    private readonly series: Series | undefined,
  ) {}

  get isSteady(): boolean {
    return this.series?.isSteady === true;
  }

  noteBegin(): void {
    this.forgetMark();
    this.first = undefined;
  }

  /** Call it just before the steps. A transaction that has not called it gets the whole guard. */
  takeFirstMark(): void {
    const { connection } = this;
    if (this.series || !showsChanges(connection)) return;

    const first: PlanCheck['first'] = { at: performance.now() };
    const asking = connection.execute(this.preamble.changeMark, [null]).then(({ rows }) => {
      first.mark = rows[0]?.[0];
    });
    this.inFlight.track(asking);
    this.first = first;
  }

  /** Call it before waiting for what may be the last statement of the steps, to save `require` a round trip. */
  expectEnd(): void {
    if (!this.series) return;
    this.changeMark = this.connection.execute(this.preamble.changeMark, [null]);
    this.changeMark.catch(() => {});
  }

  /** A further statement may reach a further table. And what a rollback undoes may have made the asking fail. */
  forgetMark(): void {
    this.changeMark = undefined;
  }

  /** Fails the transaction with `PlanOutdated` if the catalog has changed. */
  async require(): Promise<void> {
    const { series, inFlight } = this;
    if (!series) return this.sendCheck();

    if (!this.changeMark) this.expectEnd();
    const { rows } = await inFlight.checked(this.changeMark as Promise<TextResult>);
    series.isSteady = rows[0]?.[0] === series.changeMark;
    if (series.isSteady) return;

    series.changeMark = rows[0]?.[0];
    await inFlight.checked(this.guard(this.preamble.guard));
  }

  /** Fails the transaction with `WrongAssumption` unless the mark is still this one, by default that of a steady series. */
  assume(mark = this.series?.changeMark ?? ''): void {
    const checking = this.connection.execute(this.preamble.changeMark, [mark]);
    this.inFlight.track(checking.catch((error) => (isGuardError(error) ? wrongAssumption() : Promise.reject(error))));
  }

  /** The whole guard would be a fifth of a lone message's time, so most of it is left out while the mark stays the same. */
  private sendCheck(): void {
    const { inFlight, preamble } = this;
    const { changeMarks } = this.history;
    const { identity } = this.connection;
    const { mark, at = 0 } = this.first ?? {};
    const isKnown = mark && mark === changeMarks.get(identity) && performance.now() - at < SHORT_MS;

    // Should this check fail, the next is the whole guard.
    changeMarks.delete(identity);
    if (isKnown) this.assume(mark);
    const guarding = this.guard(isKnown ? preamble.unmarkedGuard : preamble.guard);
    inFlight.track(guarding, () => mark && changeMarks.set(identity, mark));
  }

  private guard(statement: Statement): Promise<unknown> {
    return this.connection.execute(statement).catch((error: unknown) => {
      throw isGuardError(error) ? new PlanOutdated() : error;
    });
  }
}

/** SQL has no statement that raises an error, so a guard fails by casting its message to a number. */
function isGuardError(error: unknown): boolean {
  return isPostgresError(error) && error.code === '22P02';
}
