import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import type { TableStep } from '../definition/step.js';
import { isTableStep } from '../definition/step.js';
import type { Queryable } from '../postgres/connection.js';
import { readDataTypes, readTableNames, readTables, readTablesByOid } from '../target/catalog.js';
import type { ParameterWriter } from '../target/codecs/parameter-codec.js';
import { readParameterWriters } from '../target/codecs/parameter-codec.js';
import { type Analysis, analyze, type Subject } from '../target/effects/analyze.js';
import type { Effects } from '../target/effects/effects.js';
import { isOwn, isWrite } from '../target/effects/effects.js';
import { type PartitionRanges, readPartitionRanges } from '../target/partition-ranges.js';
import type { DataType, Table, WriteKind } from '../target/table.js';
import { missingNames, type Referenced, readReferenced } from './check-names.js';

export const DOES: Readonly<Record<TableStep['kind'], readonly ('read' | WriteKind)[]>> = {
  seek: ['read'],
  insert: ['insert'],
  update: ['read', 'update'],
  delete: ['read', 'delete'],
  upsert: ['read', 'insert', 'update'],
};

/** What a plan needs to know of the database. */
export interface Catalog {
  /** By step slot. */
  readonly tables: readonly (Table | undefined)[];
  readonly effects: readonly (Effects | undefined)[];
  /** By the table's oid. */
  readonly partitionRanges: ReadonlyMap<number, PartitionRanges | undefined>;
  /** The stored tables that `sql` steps name. */
  readonly sqlTables: readonly Table[];
  readonly referenced: Referenced;
  /** Of looking each of those up, in the same places. */
  readonly checkEffects: readonly (Effects | undefined)[];
  /** By step slot. */
  readonly parameterWriters: readonly (readonly ParameterWriter[])[];
  readonly dataTypes: ReadonlyMap<number, DataType>;
  /** A written table has a constraint that can be deferred, and is not unless somebody asks. */
  readonly hasUndeferred: boolean;
  readonly locksPerConnection: number;
  readonly fingerprint: Analysis['fingerprint'];
}

/**
 * Call it within `readingCatalog`. Throws `DefinitionError` if a table or a column is not there.
 * @param schema a tenant's. A table that it lacks is not looked for further along the search path, where others could see its rows.
 */
export async function readCatalog(db: Queryable, type: MessageType, schema?: string): Promise<Catalog> {
  const tables = await readStepTables(db, type, schema);
  const referenced = await readReferenced(db, type.checks, schema);

  const ofSteps = type.allSteps.map((step): Subject | undefined => {
    const table = tables[step.slot];
    if (step.kind === 'sql') return { kind: 'sql', text: step.text };
    if (!table || !isTableStep(step)) return undefined;
    return { kind: 'table', oid: table.oid, does: DOES[step.kind], sets: columnsSetBy(step, table), given: [] };
  });
  const ofChecks = referenced.map(
    (table): Subject | undefined => table && { kind: 'table', oid: table.oid, does: ['read'], sets: [], given: [] },
  );
  const subjects = [...ofSteps, ...ofChecks].filter((subject) => subject !== undefined);
  const analysis = await analyze(db, subjects);
  const effectsOf = (subject: Subject | undefined) => subject && analysis.effects[subjects.indexOf(subject)];
  const effects = ofSteps.map(effectsOf);

  const sqlSteps = type.allSteps.filter((step) => step.kind === 'sql');
  const named = sqlSteps.flatMap(({ slot }) => effects[slot]?.accesses.filter(isOwn) ?? []).map(({ table }) => table);
  const written = analysis.effects.flatMap(({ accesses }) => accesses.filter(isWrite)).map(({ table }) => table);

  const [sqlTables, dataTypes, hasUndeferred, { rows: settings }] = await Promise.all([
    readTablesByOid(db, [...new Set(named)]),
    sqlSteps.some(({ use, after }) => use.read || after) ? readDataTypes(db) : [],
    analysis.effects.some(({ defers }) => defers === 'constraints') && readHasUndeferred(db, written),
    db.query<{ locks: number }>(`select current_setting('max_locks_per_transaction')::int as locks`),
  ]);

  const parameterWriters: ParameterWriter[][] = [];
  for (const step of sqlSteps) parameterWriters[step.slot] = await readParameterWriters(db, step, type.timezone);

  const partitionRanges = new Map<number, PartitionRanges | undefined>();
  for (const table of tables) {
    if (table && !partitionRanges.has(table.oid)) partitionRanges.set(table.oid, await readPartitionRanges(db, table));
  }

  return {
    tables,
    partitionRanges,
    effects,
    parameterWriters,
    sqlTables,
    referenced,
    checkEffects: ofChecks.map(effectsOf),
    dataTypes: new Map(dataTypes.map(({ oid, type }) => [oid, type])),
    hasUndeferred,
    locksPerConnection: settings[0]?.locks ?? 0,
    fingerprint: analysis.fingerprint,
  };
}

async function readStepTables(
  db: Queryable,
  type: MessageType,
  schema: string | undefined,
): Promise<Catalog['tables']> {
  const steps = type.allSteps.filter(isTableStep);
  const found = await readTables(
    db,
    steps.map(({ table }) => ({ ...table, schema: table.schema ?? schema })),
  );
  const tables: (Table | undefined)[] = [];
  for (const [index, { slot }] of steps.entries()) tables[slot] = found[index];

  if (missingNames(type, tables, []).length === 0) return tables;
  throw new DefinitionError(missingNames(type, tables, await readTableNames(db)));
}

async function readHasUndeferred(db: Queryable, tables: readonly number[]): Promise<boolean> {
  const { rowCount } = await db.query(
    `select from pg_constraint where condeferrable and not condeferred
     and (coalesce(pg_partition_root(conrelid), conrelid) = any ($1::oid[]) or confrelid = any ($1)) limit 1`,
    [tables],
  );
  return rowCount > 0;
}

/** The columns that a step may give a value in a row that exists, or with `inserting` in a new one. */
export function columnsSetBy(step: TableStep, table: Table, inserting = false): readonly string[] {
  if (step.kind === 'seek' || step.kind === 'delete') return [];

  const all = table.columns.map(({ name }) => name);
  const onInsert = inserting && step.kind === 'upsert';
  const named = [
    ...step.set.map(({ name }) => name),
    ...(onInsert ? [...step.setOnInsert.map(({ name }) => name), ...step.match.map(({ column }) => column)] : []),
  ];
  return all.filter((name) => step.before || named.includes(name) || step.setFrom?.except.includes(name) === false);
}
