import type { MessageType } from '../definition/message-type.js';
import type { Step, TableStep } from '../definition/step.js';
import { isKeyTerm } from '../engine/assignments.js';
import type { Formula } from '../formula/formula.js';
import { codecFor } from '../target/codecs/column-codec.js';
import type { TableAccess } from '../target/effects/effects.js';
import { isOwn, isWrite } from '../target/effects/effects.js';
import type { Column } from '../target/table.js';
import { groupBy } from '../util/group-by.js';
import type { Catalog } from './catalog.js';
import { type Coarsen, coarsenFor, isStoredAsGiven } from './key-forms.js';
import { isKnown } from './key-prediction.js';
import type { KeyPart, LockedKeys, Plan, TableLock } from './plan.js';
import { mayAlter, overlap, type StepUse, type TableUse } from './table-use.js';

/** The lock that a transaction takes on each table that it may reach, in the order that every worker takes them. */
export function tableLocks(type: MessageType, catalog: Catalog, uses: readonly TableUse[]): TableLock[] {
  const ofSteps = type.allSteps.flatMap(({ slot, kind, independent }) =>
    (catalog.effects[slot]?.accesses ?? []).filter((access) => !independent || (kind !== 'sql' && isOwn(access))),
  );
  const ofChecks = catalog.checkEffects.flatMap((effects) => effects?.accesses ?? []);
  // Postgres guards a foreign key with locks of its own.
  const accesses = [...ofSteps, ...ofChecks].filter(({ kind }) => kind !== 'reference');

  const locks = [...groupBy(accesses, ({ table }) => table)].map(([oid, own]): TableLock => {
    const mode = modeFor(own);
    const [use, ...twins] = uses.filter(({ table }) => table.bases.includes(oid));
    const isPlain = twins.length === 0 && own.every((access) => isOwn(access) && !ofChecks.includes(access));
    const keys = use && isPlain && mode !== 'append' ? lockedKeys(type, catalog, use) : undefined;
    return { oid, name: own[0]?.name ?? '', mode, keys };
  });
  return locks.sort((a, b) => a.oid - b.oid);
}

/** A table counts as a tenant's own if it is in that tenant's schema, or has policies that its settings may steer. */
export function sharedLocks(plan: Plan, catalog: Catalog, schema: string | undefined): Plan['sharedLocks'] {
  const { type, facts, locks } = plan;
  if (type.allSteps.some(({ slot, independent }) => !independent && facts[slot]?.writes === 'all')) return undefined;

  const hasSettings = Boolean(type.tenancy?.settings.length);
  const own = [...catalog.tables, ...catalog.sqlTables].flatMap((table) =>
    table?.stored && (table.schema === schema || (table.hasPolicies && hasSettings)) ? table.bases : [],
  );
  const shared = locks.flatMap(({ oid, mode }, place) => (mode === 'write' && !own.includes(oid) ? place : []));

  // Each schema has a plan of its own, and the keys of two plans cannot be compared.
  return shared.length === 0 || (schema === undefined && shared.every((place) => locks[place]?.keys))
    ? shared
    : undefined;
}

function modeFor(accesses: readonly TableAccess[]): TableLock['mode'] {
  if (!accesses.some(isWrite)) return 'read';
  return accesses.every(({ kind }) => kind === 'insert') ? 'append' : 'write';
}

/** Finds columns that, at every step, the message gives for each row that the step can see, change or insert. */
function lockedKeys(type: MessageType, catalog: Catalog, use: TableUse): LockedKeys | undefined {
  if (!use.steps.every(({ step }) => isReachedByMessage(type.steps, step))) return undefined;

  const isCaseless = (column: Column): boolean =>
    use.steps.some(
      ({ step }) =>
        'match' in step && step.match.some((term) => term.column === column.name && term.operator === 'ignoreCase'),
    );

  const usable = use.table.columns.flatMap((column) => {
    const operator = isCaseless(column) ? 'ignoreCase' : 'eq';
    const coarsen = isStoredAsGiven(column) ? coarsenFor(column, operator) : undefined;
    const parts = coarsen && use.steps.map((own) => partsAt(type, catalog, own, column, coarsen));
    return parts?.every((each) => each !== undefined) ? [{ column, operator, parts }] : [];
  });

  // Types are likeliest to agree on a unique key, whatever else each of them matches.
  const unique = use.table.indexes.find(
    ({ identifies, columns }) =>
      identifies && columns.every((name) => usable.some(({ column }) => column.name === name)),
  );
  const chosen = usable.filter(({ column }) => unique?.columns.includes(column.name) ?? true);
  if (chosen.length === 0) return undefined;

  return {
    columns: chosen.map(({ column }) => column.name),
    space: JSON.stringify(chosen.map(({ column, operator }) => [column.name, operator])),
    sources: use.steps.flatMap(({ step }, index) => {
      const forms = (chosen[0]?.parts[index] ?? []).map((_, form) =>
        chosen.map(({ parts }) => parts[index]?.[form] as KeyPart),
      );
      return forms.map((parts) => ({ step, parts }));
    }),
  };
}

/** Any loop around it goes over a list that the message gives. */
function isReachedByMessage(steps: readonly Step[], step: Step): boolean {
  return steps.some(
    (each) =>
      each === step ||
      ('steps' in each && (each.kind === 'use' || isKnown(each.list)) && isReachedByMessage(each.steps, step)),
  );
}

/** How one step gives one column of the key, for each of its ways to reach rows. Undefined if it cannot be told ahead. */
function partsAt(
  type: MessageType,
  catalog: Catalog,
  use: StepUse,
  column: Column,
  coarsen: Coarsen,
): KeyPart[] | undefined {
  const { step, does, effects, accesses } = use;
  if (step.before || (does.includes('insert') && overlap(effects.altered.insert, [column.name]))) return undefined;

  if (step.kind !== 'sql') {
    const formula = formulaFor(use, step, column.name);
    return formula && isKnown(formula)
      ? [{ formula, write: codecFor(column.type, type.timezone).write, coarsen }]
      : undefined;
  }
  if (mayAlter(use, [column.name])) return undefined;

  const parts = accesses.map(({ values }) => {
    const origin = values?.get(column.name);
    if (origin?.kind !== 'parameter') return undefined;

    const { formula } = step.params[origin.index] as { formula: Formula };
    const write = catalog.parameterWriters[step.slot]?.[origin.index];
    return write && isKnown(formula) ? { formula, write, coarsen } : undefined;
  });
  return parts.every((part) => part !== undefined) ? parts : undefined;
}

/** What a table step matches or inserts the column by, unless it may also give the column another value. */
function formulaFor({ does, effects }: StepUse, step: TableStep, name: string): Formula<unknown> | undefined {
  const set = [...('set' in step ? step.set : []), ...(step.kind === 'upsert' ? step.setOnInsert : [])];
  const given = set.filter((entry) => entry.name === name).map(({ formula }) => formula);
  if (step.kind === 'insert') return given[0];

  const matched = step.match.find((term) => term.column === name && isKeyTerm(term))?.formula;
  const isLoose = 'setFrom' in step && given.length === 0 && step.setFrom?.except.includes(name) === false;
  const mayMove = isLoose || (does.includes('update') && overlap(effects.altered.update, [name]));
  return mayMove || given.some(({ text }) => text !== matched?.text) ? undefined : matched;
}
