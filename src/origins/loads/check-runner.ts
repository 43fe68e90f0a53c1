import { randomUUID } from 'node:crypto';
import type { Breach } from '../../checks/checker.js';
import { checkerOf, checkJobs, subjectsOf, withViolations } from '../../checks/flow-checks.js';
import { BREACHES, Survey } from '../../checks/survey.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { Plan } from '../../plan/plan.js';
import type { Database } from '../../postgres/database.js';
import { calling, targetSettingCalls } from '../../target/settings.js';
import type { RowSource } from './row-source.js';

export interface Surveyed {
  readonly total: number;
  /** Those that break a check or do not fit their fields. */
  readonly broken: number;
}

/** The flow checks of a job whose rows come in parts. */
export class CheckRunner {
  private survey: string | undefined;

  constructor(private readonly db: Database) {}

  /** What becomes of one row depends on later ones, or its checks on what earlier ones write. */
  static needsSurvey(plan: Plan): boolean {
    const { checks, maxErrors, commit } = plan.type;
    if (maxErrors || (commit === 'message' && checks.length > 0)) return true;
    return checks.some(({ kind }) => kind === 'unique') || plan.effectOnReferences !== 'none';
  }

  /** Checks all the rows before any runs. */
  async surveyAll(plan: Plan, source: RowSource, onPart?: (rows: number) => void): Promise<Surveyed> {
    const { db } = this;
    const id = randomUUID();

    const surveyed = await db.transaction(async (connection) => {
      await connection.query(calling(targetSettingCalls(db.schemaName, plan.type.timezone)));
      const survey = await Survey.begin(connection, checkerOf(plan));
      let total = 0;

      for await (const inputs of source.read(connection)) {
        const numbers = inputs.map((input) => String(input.source.number));
        await survey.add(numbers, subjectsOf(plan.type, inputs));
        total += inputs.length;
        onPart?.(total);
      }
      await survey.end();

      const [, { rows }] = await Promise.all([
        connection.query(
          `insert into ${db.schema}.load_breaches (survey, row_number, check_index, failure)
           select $1, row_id::int, check_index, failure from ${BREACHES} where check_index is not null`,
          [id],
        ),
        connection.query<{ broken: number }>(`select count(distinct row_id)::int as broken from ${BREACHES}`),
      ]);
      return { total, broken: rows[0]?.broken ?? 0 };
    });

    this.survey = id;
    return surveyed;
  }

  /** Gives the rows of a part their violations. */
  async check(session: Session, inputs: readonly RowInput[]): Promise<readonly RowInput[]> {
    const { connection, plan } = session;
    if (plan.type.checks.length === 0 || inputs.length === 0) return inputs;
    if (this.survey === undefined) {
      if (plan.referenced.some(Boolean)) session.lock();
      return (await checkJobs(connection, plan, [inputs])).flat();
    }

    const { rows } = await connection.query<Breach>(
      `select row_number as row, check_index as check, failure from ${this.db.schema}.load_breaches
       where survey = $1 and row_number between $2 and $3`,
      [this.survey, inputs[0]?.source.number, inputs.at(-1)?.source.number],
    );
    if (rows.length === 0) return inputs;

    const places = new Map(inputs.map(({ source }, place) => [source.number, place]));
    const breaches = rows.map((breach) => ({ ...breach, row: places.get(breach.row) ?? -1 }));
    return withViolations(
      plan.type,
      inputs,
      breaches.filter(({ row }) => row >= 0),
    );
  }

  /** Also sweeps up after loads that were killed. */
  async close(): Promise<void> {
    if (this.survey === undefined) return;

    await this.db.query(
      `delete from ${this.db.schema}.load_breaches where survey = $1 or found_at < now() - interval '30 days'`,
      [this.survey],
    );
  }
}
