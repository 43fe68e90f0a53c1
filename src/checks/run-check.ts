import { randomUUID } from 'node:crypto';
import type { StaticCheck } from '../definition/check.js';
import { UsageError } from '../errors/usage-error.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { pastContention } from '../postgres/past-contention.js';
import { calling, settingCalls, targetSettingCalls } from '../target/settings.js';
import type { Table } from '../target/table.js';
import { type BoundCheck, bindCheck } from './bind-check.js';
import { findViolations } from './find-violations.js';
import { removeRows } from './remove-rows.js';
import { StaticFindings } from './static-findings.js';
import type { CheckCount } from './summary.js';

export interface CheckOptions {
  /** The name of one check or constraint. What the others found last time stays. */
  readonly only?: string | undefined;
  /** Takes the rows that break a check out of the table. */
  readonly remove?: boolean | undefined;
}

export interface CheckResult {
  readonly check: string;
  readonly table: string;
  /** The rows that break one check or more. */
  readonly rejected: number;
  readonly removed: number;
  readonly counts: readonly CheckCount[];
}

/** Checks what a table holds at one moment. Throws `DefinitionError` if the check does not fit the database. */
export async function runCheck(db: Database, check: StaticCheck, options: CheckOptions = {}): Promise<CheckResult> {
  const bound = await bindCheck(db, check, options.only);
  if (options.remove) requireRemovable(bound.table);

  // Another run of the check may get there first, or a row change before it can be removed.
  return pastContention(() => db.withConnection((connection) => runOnce(connection, db, check, bound, options)));
}

async function runOnce(
  connection: Connection,
  { schema, schemaName }: Database,
  check: StaticCheck,
  bound: BoundCheck,
  { only, remove = false }: CheckOptions,
): Promise<CheckResult> {
  await connection.begin('repeatable read');
  await connection.query(calling([...targetSettingCalls(schemaName, check.timezone), ...settingCalls({ jit: 'off' })]));

  const last = await connection.query<{ counts: CheckCount[] }>(
    `insert into ${schema}.check_runs as run (origin, control, counts) values ($1, 'static', '[]')
     on conflict (origin) do update set checked_at = now() returning counts`,
    [check.name],
  );

  const findings = new StaticFindings(connection, schema, check, bound);
  await joiningWholes(connection, () => findings.forget(only));
  const rows = await findViolations(connection, bound, check.timezone);
  const key = randomUUID();
  await findings.record(rows, key, remove);
  if (only !== undefined) await joiningWholes(connection, () => findings.mergeInto(key));
  if (remove) await removeRows(connection, bound.table, findings.count);

  const { summary, count } = findings;
  const counts = [...summary.counts];
  if (only !== undefined) summary.counts.push(...(last.rows[0]?.counts ?? []).filter(({ name }) => name !== only));
  await summary.save(connection, schema, check.name, 'static');

  await connection.commit();
  return { check: check.name, table: bound.table.name, rejected: count, removed: remove ? count : 0, counts };
}

/** Each run replaces a check's findings, so Postgres may take them for few, and would join them one by one. */
async function joiningWholes(connection: Connection, work: () => Promise<void>): Promise<void> {
  await connection.query('set local enable_nestloop = off');
  await work();
  await connection.query('set local enable_nestloop to default');
}

function requireRemovable({ name, stored }: Table): void {
  if (!stored) throw new UsageError(`Rows can be removed only from a table, and ${name} is none.`);
}
