import { createHash } from 'node:crypto';
import { readReferenced, requireReferenced } from '../checks/references.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import { isTableStep, type Step } from '../definition/step.js';
import type { Queryable } from '../postgres/connection.js';
import { classify, isPostgresError, type PostgresError } from '../postgres/error-class.js';
import {
  haveSameColumns,
  readDataTypes,
  readDeferredConstraints,
  readTableNames,
  readTables,
  readWritingFunctions,
} from '../postgres/target/catalog.js';
import { faultOf, isPreparable } from '../postgres/target/sql-fault.js';
import type { Table } from '../postgres/target/table.js';
import { readUncountedWrites } from '../postgres/target/uncounted-writes.js';
import { missingNames, type Problem } from './plan/check-names.js';
import { type Catalog, makePlan } from './plan/make-plan.js';
import type { Plan } from './plan/plan.js';
import { calledFunctions, writeOf } from './plan/sql-plan.js';
import { usualStatements } from './shapes.js';

/**
 * Checks a type against the catalog, and plans it. Throws `DefinitionError`. Gives `current` back if nothing that it
 * rests on has changed.
 */
export async function loadPlan(db: Queryable, type: MessageType, current?: Plan): Promise<Plan> {
  const catalog = await readCatalog(db, type);
  const epoch = epochOf(catalog);
  if (epoch === current?.epoch) return current;

  if (missingNames(type, catalog.tables, []).length > 0) {
    throw new DefinitionError(missingNames(type, catalog.tables, await readTableNames(db)));
  }

  await requireReferenced(db, type.checks, catalog.referenced);

  const plan = makePlan(type, catalog, epoch);
  const problems = [...(await refusedStatements(db, plan)), ...(await refusedSql(db, type))];
  if (problems.length > 0) throw new DefinitionError(problems);
  return plan;
}

/** Whether the columns that the plan converts values for are as they were. */
export function isCurrent(db: Queryable, { steps }: Plan): Promise<boolean> {
  return haveSameColumns(db, [...new Set(steps.flatMap((step) => (step?.kind === 'table' ? [step.table] : [])))]);
}

function epochOf(catalog: Catalog): string {
  return createHash('sha1').update(JSON.stringify(catalog)).digest('base64url');
}

async function readCatalog(db: Queryable, type: MessageType): Promise<Catalog> {
  const tableSteps = type.allSteps.filter(isTableStep);
  const sqlSteps = type.allSteps.filter((step) => step.kind === 'sql');

  const [found, deferred, dataTypes, writingFunctions, uncounted] = await Promise.all([
    readTables(
      db,
      tableSteps.map(({ table }) => table),
    ),
    readDeferredConstraints(db),
    sqlSteps.some(({ use, after }) => use.read || after) ? readDataTypes(db) : [],
    sqlSteps.length > 0 ? readWritingFunctions(db, sqlSteps.flatMap(calledFunctions)) : [],
    readUncountedWrites(db, [...new Set(type.allSteps.flatMap((step) => writeOf(step)?.table ?? []))]),
  ]);

  const tables: (Table | undefined)[] = [];
  for (const [index, { slot }] of tableSteps.entries()) tables[slot] = found[index];
  return {
    tables,
    referenced: await readReferenced(db, type.checks),
    deferred,
    dataTypes,
    writingFunctions,
    uncounted,
  };
}

/** Lets Postgres find what only it knows: a privilege, a generated column, a type with no `=`. */
async function refusedStatements(db: Queryable, plan: Plan): Promise<Problem[]> {
  const problems: Problem[] = [];

  for (const stepPlan of plan.steps) {
    if (stepPlan?.kind !== 'table') continue;

    try {
      for (const { statement, width } of usualStatements(stepPlan, plan)) {
        await db.query(`explain ${statement.text}`, Array(Math.max(width, 1)).fill('{}'));
      }
    } catch (error) {
      if (!isPostgresError(error) || !['data', 'mismatch'].includes(classify(error))) throw error;
      problems.push(refusal(stepPlan.step, error));
    }
  }
  return problems;
}

async function refusedSql(db: Queryable, type: MessageType): Promise<Problem[]> {
  const steps = type.allSteps.filter((step) => step.kind === 'sql');
  const typed = steps.every(({ text }) => isPreparable(text));
  const problems: Problem[] = [];

  for (const step of steps) {
    const fault = await faultOf(db, step.text, typed);
    if (fault) problems.push(refusal(step, fault));
  }
  return problems;
}

function refusal({ name, location }: Step, { message, detail = '' }: PostgresError): Problem {
  return { location, message: `Postgres refuses step "${name}": ${message}. ${detail}`.trim() };
}
