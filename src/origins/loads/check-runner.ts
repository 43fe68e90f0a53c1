import { checkerOf, checkJobs, rowsToCheck, withViolations } from '../../checks/flow-checks.js';
import { PreScan, VIOLATIONS } from '../../checks/pre-scan.js';
import { hasUniqueCheck } from '../../engine/row-keys.js';
import type { RowInput } from '../../engine/row-run.js';
import { NO_TENANT } from '../../engine/tenant.js';
import type { Session } from '../../executor/session.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { Plan } from '../../plan/plan.js';
import { UnreadableSource } from '../../source/source-row.js';
import { StoredViolations } from '../../store/loads/violations.js';
import { calling, targetSettingCalls } from '../../target/settings.js';
import { actAsTenant } from '../../target/tenant-settings.js';
import type { RowSource } from './row-source.js';

/** The flow checks of a job whose rows come in parts. */
export class CheckRunner {
  private stored: StoredViolations | undefined;

  /** The tenant that the pre-scan looks rows up as. */
  tenant = NO_TENANT;

  constructor(private readonly pipeline: Pipeline) {}

  /** The plan for a pre-scan. With tenants, it is that of the first row that has one. Throws `UnreadableSource`. */
  async planFor(source: RowSource): Promise<Plan> {
    const { pipeline } = this;
    const { tenancy, checks, maxErrors } = pipeline.type;
    if (!tenancy || (checks.length === 0 && !maxErrors)) return pipeline.plan();

    for await (const inputs of source.read(pipeline.db)) {
      this.tenant = inputs.map((input) => pipeline.tenantOf(input)).find(({ values }) => values) ?? NO_TENANT;
      if (this.tenant.values) break;
    }

    const plan = await pipeline.plan(this.tenant);
    if (plan.schema === this.tenant.schema) return plan;
    throw new UnreadableSource('The schema of the first row is not there, or does not fit the type');
  }

  /** True if the fate of a row depends on later rows, or if earlier rows could change what its checks look up. */
  static needsPreScan(plan: Plan): boolean {
    const { checks, maxErrors, commit } = plan.type;
    if (maxErrors || (commit === 'message' && checks.length > 0)) return true;
    return hasUniqueCheck(plan.type) || plan.effectOnReferences !== 'none';
  }

  /** Checks all the rows before any runs. A row is `broken` if it breaks a check or does not fit its fields. */
  async preScan(
    plan: Plan,
    source: RowSource,
    onPart?: (rows: number) => void,
  ): Promise<{ total: number; broken: number }> {
    const { db } = this.pipeline;
    const stored = new StoredViolations();

    const scanned = await db.transaction(async (connection) => {
      await connection.query(calling(targetSettingCalls(db.schemaName, plan.type.timezone)));
      await actAsTenant(connection, plan.type.tenancy, plan.schema, this.tenant.values);
      const scan = await PreScan.begin(connection, checkerOf(plan));
      let total = 0;

      for await (const inputs of source.read(connection)) {
        if (plan.type.tenancy && plan.referenced.some(Boolean)) this.requireOneTenant(inputs);
        const numbers = inputs.map((input) => String(input.source.number));
        await scan.add(numbers, rowsToCheck(plan.type, inputs));
        total += inputs.length;
        onPart?.(total);
      }
      await scan.end();

      const [, { rows }] = await Promise.all([
        stored.copyFrom(connection, VIOLATIONS),
        connection.query<{ broken: number }>(`select count(distinct row_id)::int as broken from ${VIOLATIONS}`),
      ]);
      return { total, broken: rows[0]?.broken ?? 0 };
    });

    this.stored = stored;
    return scanned;
  }

  private requireOneTenant(inputs: readonly RowInput[]): void {
    const other = inputs.find((input) => ![NO_TENANT.key, this.tenant.key].includes(this.pipeline.tenantOf(input).key));
    if (!other) return;

    throw new UnreadableSource(
      `Row ${other.source.number} is for another tenant. This type checks references before it loads, so give each tenant a load of its own`,
    );
  }

  /** Gives the rows of a part their violations. */
  async check(session: Session, inputs: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { connection, plan } = session;
    if (plan.type.checks.length === 0 || inputs.length === 0) return inputs;
    if (!this.stored) {
      if (plan.referenced.some(Boolean)) await session.requireLocks();
      return (await checkJobs(connection, plan, [inputs])).flat();
    }

    const rows = await this.stored.ofRows(connection, inputs[0]?.source.number, inputs.at(-1)?.source.number);
    if (rows.length === 0) return inputs;

    const places = new Map(inputs.map(({ source }, place) => [source.number, place]));
    const violations = rows.map((violation) => ({ ...violation, row: places.get(violation.row) ?? -1 }));
    return withViolations(
      plan.type,
      inputs,
      violations.filter(({ row }) => row >= 0),
    );
  }

  /** Never rejects: a later load deletes what this one leaves. */
  async close(): Promise<void> {
    await this.stored?.drop(this.pipeline.db).catch(() => {});
  }
}
