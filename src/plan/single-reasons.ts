import type { MessageType } from '../definition/message-type.js';
import type { Step } from '../definition/step.js';
import type { Effects, TableAccess } from '../target/effects/effects.js';
import { isOwn, isWrite } from '../target/effects/effects.js';
import { columnOf, type ForeignKey } from '../target/table.js';
import type { Catalog } from './catalog.js';
import { columnsSetBy } from './catalog.js';
import type { Reason } from './plan.js';
import { frees, isWritten, mayAlter, overlap, type TableUse } from './table-use.js';

const VERBS: Readonly<Record<TableAccess['kind'], string>> = {
  read: 'reads',
  reference: 'checks a foreign key against',
  insert: 'inserts into',
  update: 'updates',
  delete: 'deletes from',
};

interface StepAccess extends TableAccess {
  readonly step: Step;
}

/** What makes even the rows of one message or file need a transaction each. */
export function isolationReasons(type: MessageType, { effects, hasUndeferred }: Catalog): Reason[] {
  return type.allSteps.flatMap((step) => {
    const own = effects[step.slot];
    if (!own) return [];

    // Batches defer and check constraints all at once, since their names are unique only within a table.
    const isMixed = own.defers === 'constraints' && hasUndeferred;
    const mixed = isMixed
      ? [{ what: 'meets constraints that are deferred, and others that only can be', path: [] }]
      : [];
    const atCommit = own.defers === 'triggers' ? own.perStatement : [];
    const findings = [...own.state, ...mixed, ...atCommit, ...(step.independent ? [] : own.unknown)];
    return findings.map((finding) => ({ ...finding, step }));
  });
}

/** Every way in which one row's work could reach another's without a key showing it. */
export function sharingReasons(type: MessageType, { effects }: Catalog, uses: readonly TableUse[]): Reason[] {
  const steps = type.allSteps.filter((step) => effects[step.slot]);
  const effectsOf = (step: Step) => effects[step.slot] as Effects;

  const accesses = steps.flatMap((step) =>
    effectsOf(step)
      .accesses.filter((access) => !step.independent || (step.kind !== 'sql' && isOwn(access)))
      .map((access) => ({ ...access, step })),
  );
  const perStatement = steps
    .filter((step) => !step.independent && effectsOf(step).defers !== 'triggers')
    .flatMap((step) => effectsOf(step).perStatement.map((finding) => ({ ...finding, step })));

  return [
    ...(type.maxLoops === undefined ? [] : [{ step: undefined, what: 'has loops', path: [] }]),
    ...perStatement,
    ...accesses.filter((access) => !isOwn(access)).flatMap((access) => meetings(access, accesses, uses)),
    ...uses.filter((use) => isWritten(use)).flatMap((use) => reasonsOfTable(use, uses)),
  ];
}

/** Keys are known only for steps' own statements, so whatever those set off must stay clear of all the rest. */
function meetings(hidden: StepAccess, all: readonly StepAccess[], uses: readonly TableUse[]): Reason[] {
  const other = all.find((access) => access.table === hidden.table && conflict(hidden, access, uses));
  if (!other) return [];

  const who = other.step === hidden.step ? 'the same step' : `step "${other.step.name}"`;
  const also = other === hidden ? '' : `, which ${who} ${VERBS[other.kind]}`;
  return [{ step: hidden.step, path: hidden.path, what: `${VERBS[hidden.kind]} ${hidden.name}${also}` }];
}

function conflict(hidden: StepAccess, other: StepAccess, uses: readonly TableUse[]): boolean {
  if (!isWrite(hidden) && !isWrite(other)) return false;
  if (hidden.kind === 'insert' && other.kind === 'insert') return false;
  if (hidden.cascades && other.cascades) return false;
  if (isWrite(hidden) || other.kind !== 'update' || !isOwn(other)) return true;

  const updates = uses.flatMap(({ steps }) => steps).filter(({ step }) => step === other.step);
  return updates.some((use) => mayAlter(use, hidden.columns));
}

function reasonsOfTable(use: TableUse, uses: readonly TableUse[]): Reason[] {
  const { table } = use;
  const reasons: string[] = [];

  const twin = uses.find((other) => other !== use && other.table.stored && overlap(basesOf(other), basesOf(use)));
  if (twin && table.stored) reasons.push(`writes ${table.name}, whose rows ${twin.table.name} shows too`);

  if (table.indexes.some((index) => index.refuses && !index.plain && frees(use, index.reads))) {
    reasons.push(`may give up a value of ${table.name} that an expression index or an exclusion keeps unique`);
  }
  for (const key of table.foreignKeys.filter(({ parent, child }) => parent === child)) {
    if (usesSelfReference(use, key)) reasons.push(`uses ${key.name}, by which ${table.name} refers to itself`);
  }
  return reasons.map((what) => ({ step: undefined, what, path: [] }));
}

function basesOf({ table }: TableUse): string[] {
  return table.bases.map(String);
}

/** Postgres checks a foreign key at the end of a statement, when the rows of later messages are there too, or gone. */
function usesSelfReference(use: TableUse, { parentColumns, childColumns }: ForeignKey): boolean {
  const mayInsert = (columns: readonly string[]): boolean =>
    use.steps.some(({ step, does, effects }) => {
      if (!does.includes('insert')) return false;
      if (step.kind === 'sql' || overlap(effects.altered.insert, columns)) return true;
      return overlap(columnsSetBy(step, use.table, true), columns);
    });

  const hasDefault = childColumns.some((name) => columnOf(use.table, name).hasDefault);
  const refers = hasDefault || mayInsert(childColumns) || use.steps.some((step) => mayAlter(step, childColumns));
  return frees(use, parentColumns) || (refers && mayInsert(parentColumns));
}
