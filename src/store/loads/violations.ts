import { randomUUID } from 'node:crypto';
import type { Queryable } from '../../postgres/connection.js';

/** A row that breaks a check. Both are given by number. */
export interface FailedCheck {
  readonly row: number;
  readonly check: number;
  /** Why a formula of the check could not be evaluated. */
  readonly failure?: string | null;
}

/** What the pre-scan of a load has found. It outlasts that transaction, and is read part by part. */
export class StoredViolations {
  private readonly id = randomUUID();

  /** @param found a table of (row_id, check_index, failure) */
  async copyFrom(db: Queryable, found: string): Promise<void> {
    await db.query(
      `insert into ${db.schema}.load_breaches (survey, row_number, check_index, failure)
       select $1, row_id::int, check_index, failure from ${found} where check_index is not null`,
      [this.id],
    );
  }

  async ofRows(db: Queryable, first: number | undefined, last: number | undefined): Promise<FailedCheck[]> {
    const { rows } = await db.query<FailedCheck>(
      `select row_number as row, check_index as check, failure from ${db.schema}.load_breaches
       where survey = $1 and row_number between $2 and $3`,
      [this.id, first, last],
    );
    return rows;
  }

  /** Also deletes what killed loads have left. */
  async drop(db: Queryable): Promise<void> {
    await db.query(
      `delete from ${db.schema}.load_breaches where survey = $1 or found_at < now() - interval '30 days'`,
      [this.id],
    );
  }
}
