import { selectJson } from '../../postgres/select-json.js';
import type { Installation } from '../installation.js';

export interface CheckSummaryRow {
  /** A type, or a static check. */
  readonly origin: string;
  readonly control: 'flow' | 'static';
  readonly check: string;
  readonly kind: string;
  readonly table: string | null;
  readonly message: string | null;
  readonly errors: number;
  readonly checkedAt: string;
}

/** What each check found in the latest run of its origin, worst first. */
export async function checkSummary(installation: Installation): Promise<{ checks: CheckSummaryRow[] }> {
  const db = await installation.database();
  const checks = await selectJson<CheckSummaryRow>(
    db,
    `select origin, control, check_name as check, kind, table_name as table, message, error_count as errors,
       checked_at as "checkedAt"
     from ${db.schema}.check_summary order by error_count desc, origin, check_name`,
  );
  return { checks };
}
