import type { Connection, TextResult } from '../postgres/connection.js';
import { DatabaseFault, isPostgresError } from '../postgres/error-class.js';
import { type InFlight, wrongAssumption } from './in-flight.js';
import type { Preamble } from './preamble.js';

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
  /** The mark was unchanged at the last check. Behind a pooler it never is. */
  isSteady?: boolean;
}

/** Keeps a transaction from committing by a plan that the catalog no longer fits. */
export class PlanCheck {
  /** Asked for since the last statement of a step. */
  private changeMark: Promise<TextResult> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly inFlight: InFlight,
    private readonly preamble: Preamble,
    private readonly series: Series | undefined,
  ) {}

  get isSteady(): boolean {
    return this.series?.isSteady === true;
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
    if (series) {
      if (!this.changeMark) this.expectEnd();
      const { rows } = await inFlight.checked(this.changeMark as Promise<TextResult>);
      series.isSteady = rows[0]?.[0] === series.changeMark;
      if (series.isSteady) return;
      series.changeMark = rows[0]?.[0];
    }

    const guarding = this.connection.execute(this.preamble.guard).catch((error: unknown) => {
      throw isGuardError(error) ? new PlanOutdated() : error;
    });
    if (series) await inFlight.checked(guarding);
    else inFlight.track(guarding);
  }

  /** For a steady series. Fails the transaction with `WrongAssumption` if the catalog may have changed. */
  assume(): void {
    const checking = this.connection.execute(this.preamble.changeMark, [this.series?.changeMark ?? '']);
    this.inFlight.track(checking.catch((error) => (isGuardError(error) ? wrongAssumption() : Promise.reject(error))));
  }
}

/** SQL has no statement that raises an error, so a guard fails by casting its message to a number. */
function isGuardError(error: unknown): boolean {
  return isPostgresError(error) && error.code === '22P02';
}
