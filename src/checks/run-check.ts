import { randomUUID } from 'node:crypto';
import type { StaticCheck } from '../definition/check.js';
import { UsageError } from '../errors/usage-error.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { quoteTable } from '../postgres/quote.js';
import { beginCheckRun, type CheckCount, saveCheckRun } from '../store/check-runs.js';
import { StoredFindings } from '../store/rejections/findings.js';
import { calling, settingCalls, targetSettingCalls } from '../target/settings.js';
import type { Table } from '../target/table.js';
import { keysMatch } from '../target/violation-test.js';
import { type BoundCheck, bindCheck } from './bind-check.js';
import { findViolations, IS_THAT_ROW } from './find-violations.js';
import { VIOLATIONS } from './pre-scan.js';
import { StaticFindings } from './static-findings.js';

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
  const { name, stored } = bound.table;
  if (options.remove && !stored) throw new UsageError(`Rows can be removed only from a table, and ${name} is none.`);

  // Another run of the check may get there first, or a row change before it can be removed.
  return db.retriedTransaction((connection) => runOnce(connection, db, check, bound, options), 'repeatable read');
}

async function runOnce(
  connection: Connection,
  { schemaName }: Database,
  check: StaticCheck,
  bound: BoundCheck,
  { only, remove = false }: CheckOptions,
): Promise<CheckResult> {
  await connection.query(calling([...targetSettingCalls(schemaName, check.timezone), ...settingCalls({ jit: 'off' })]));

  const last = await beginCheckRun(connection, check.name);
  const store = new StoredFindings(connection, check.name);
  const findings = new StaticFindings(connection, store, check, bound);

  await store.forget(only);
  const rows = await findViolations(connection, bound, check.timezone);
  const key = randomUUID();
  await findings.record(rows, key, remove);
  if (only !== undefined) await store.mergeInto(key);
  if (remove) await removeRows(connection, bound.table, findings.count);

  const { summary, count } = findings;
  const counts = [...summary.counts];
  if (only !== undefined) summary.counts.push(...last.filter(({ name }) => name !== only));
  await saveCheckRun(connection, check.name, 'static', summary.counts);

  return { check: check.name, table: bound.table.name, rejected: count, removed: remove ? count : 0, counts };
}

interface Cascade {
  readonly name: string;
  readonly parent: string;
  readonly child: string;
  /** Holds for a row `c` of the child that refers to the row `t`. */
  readonly refers: string;
}

/** By the tables that hold the rows, since a key may refer to a partition or to a table that inherits. */
const CASCADES = `
  select conname as name, confrelid::regclass::text as parent, conrelid::regclass::text as child,
    ${keysMatch('c', 't')} as refers
  from pg_constraint k
  where contype = 'f' and confdeltype not in ('a', 'r')
    and confrelid in (select split_part(row_id, ' ', 1)::oid from ${VIOLATIONS})`;

/** Deletes the rows that the violations name: all of them, and no other. */
async function removeRows(connection: Connection, table: Table, expected: number): Promise<void> {
  await refuseCascades(connection);

  const { rowCount } = await connection.query(
    `delete from ${quoteTable(table)} t using ${VIOLATIONS} b where ${IS_THAT_ROW}`,
  );
  if (rowCount !== expected) {
    throw new Error(`A trigger or a policy of ${table.name} kept some of the rows, so none was removed.`);
  }
}

/** Rows that went with a removed one would be kept nowhere. */
async function refuseCascades(connection: Connection): Promise<void> {
  for (const { name, parent, child, refers } of (await connection.query<Cascade>(CASCADES)).rows) {
    const { rowCount } = await connection.query(
      `select from ${VIOLATIONS} b, only ${parent} t, ${child} c
       where ${IS_THAT_ROW} and ${refers}
         and not exists (select from ${VIOLATIONS} other where other.row_id = c.tableoid || ' ' || c.ctid) limit 1`,
    );
    if (rowCount > 0) {
      throw new Error(
        `Removing these rows would also delete or change rows of ${child}, through ${name}, so none was removed.`,
      );
    }
  }
}
