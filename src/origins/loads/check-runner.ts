import { randomUUID } from 'node:crypto';
import type { FailedCheck } from '../../checks/checker.js';
import { checkerOf, checkJobs, rowsToCheck, withViolations } from '../../checks/flow-checks.js';
import { PreScan, VIOLATIONS } from '../../checks/pre-scan.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { Plan } from '../../plan/plan.js';
import type { Database } from '../../postgres/database.js';
import { calling, targetSettingCalls } from '../../target/settings.js';
import type { RowSource } from './row-source.js';

export interface PreScanResult {
  readonly total: number;
  /** Those that break a check or do not fit their fields. */
  readonly broken: number;
}

/** The flow checks of a job whose rows come in parts. */
export class CheckRunner {
  private scanId: string | undefined;

  constructor(private readonly db: Database) {}

  /** What becomes of one row depends on later ones, or its checks on what earlier ones write. */
  static needsPreScan(plan: Plan): boolean {
    const { checks, maxErrors, commit } = plan.type;
    if (maxErrors || (commit === 'message' && checks.length > 0)) return true;
    return checks.some(({ kind }) => kind === 'unique') || plan.effectOnReferences !== 'none';
  }

  /** Checks all the rows before any runs. */
  async preScan(plan: Plan, source: RowSource, onPart?: (rows: number) => void): Promise<PreScanResult> {
    const { db } = this;
    const id = randomUUID();

    const scanned = await db.transaction(async (connection) => {
      await connection.query(calling(targetSettingCalls(db.schemaName, plan.type.timezone)));
      const scan = await PreScan.begin(connection, checkerOf(plan));
      let total = 0;

      for await (const inputs of source.read(connection)) {
        const numbers = inputs.map((input) => String(input.source.number));
        await scan.add(numbers, rowsToCheck(plan.type, inputs));
        total += inputs.length;
        onPart?.(total);
      }
      await scan.end();

      const [, { rows }] = await Promise.all([
        connection.query(
          `insert into ${db.schema}.load_breaches (survey, row_number, check_index, failure)
           select $1, row_id::int, check_index, failure from ${VIOLATIONS} where check_index is not null`,
          [id],
        ),
        connection.query<{ broken: number }>(`select count(distinct row_id)::int as broken from ${VIOLATIONS}`),
      ]);
      return { total, broken: rows[0]?.broken ?? 0 };
    });

    this.scanId = id;
    return scanned;
  }

  /** Gives the rows of a part their violations. */
  async check(session: Session, inputs: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { connection, plan } = session;
    if (plan.type.checks.length === 0 || inputs.length === 0) return inputs;
    if (this.scanId === undefined) {
      if (plan.referenced.some(Boolean)) session.lock();
      return (await checkJobs(connection, plan, [inputs])).flat();
    }

    const { rows } = await connection.query<FailedCheck>(
      `select row_number as row, check_index as check, failure from ${this.db.schema}.load_breaches
       where survey = $1 and row_number between $2 and $3`,
      [this.scanId, inputs[0]?.source.number, inputs.at(-1)?.source.number],
    );
    if (rows.length === 0) return inputs;

    const places = new Map(inputs.map(({ source }, place) => [source.number, place]));
    const violations = rows.map((violation) => ({ ...violation, row: places.get(violation.row) ?? -1 }));
    return withViolations(
      plan.type,
      inputs,
      violations.filter(({ row }) => row >= 0),
    );
  }

  /** Also sweeps up after loads that were killed. */
  async close(): Promise<void> {
    if (this.scanId === undefined) return;

    await this.db.query(
      `delete from ${this.db.schema}.load_breaches where survey = $1 or found_at < now() - interval '30 days'`,
      [this.scanId],
    );
  }
}
