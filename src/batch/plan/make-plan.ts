import type { MessageType } from '../../definition/message-type.js';
import { isChange, type Step, type TableStep } from '../../definition/step.js';
import { needsTarget } from '../../engine/change.js';
import type { TableFacts } from '../../engine/requests.js';
import type { Columns } from '../../formula/formula.js';
import { mergeColumns } from '../../formula/reads.js';
import { type ColumnCodec, codecFor } from '../../postgres/target/column-codec.js';
import type { Lookup } from '../../postgres/target/statements.js';
import type { Column, DataType, DeferredConstraint, Table } from '../../postgres/target/table.js';
import { takesList, writerFor } from '../../postgres/target/term-value.js';
import type { Write } from '../../postgres/target/uncounted-writes.js';
import { isBlind } from './blind.js';
import { type KeySpaces, keySpaces } from './key-spaces.js';
import type { Plan, Returned, StepPlan, TablePlan } from './plan.js';
import { rowByRowReasons } from './row-by-row.js';
import { countsWrites, planSql } from './sql-plan.js';
import { columnOf, isWritten, matchesOneAtMost, spreads, type TableUse, tableUses } from './table-use.js';
import { turnsNeeded } from './turns-needed.js';

/** What a plan needs to know of the database. */
export interface Catalog {
  /** By step slot. */
  readonly tables: readonly (Table | undefined)[];
  readonly referenced: Plan['referenced'];
  readonly dataTypes: readonly { readonly oid: number; readonly type: DataType }[];
  readonly deferred: readonly DeferredConstraint[];
  readonly writingFunctions: readonly string[];
  readonly uncounted: readonly Write[];
}

export function makePlan(type: MessageType, catalog: Catalog, epoch: string): Plan {
  const uses = tableUses(type, catalog.tables);
  const runsUserCode =
    type.allSteps.some(({ kind }) => kind === 'sql') ||
    uses.some((use) => !use.table.stored || (isWritten(use) && use.table.userCode.length > 0));

  const rowByRow = rowByRowReasons(type, uses);
  const spaces = keySpaces(type, rowByRow.length > 0 ? [] : uses);
  const steps: (StepPlan | undefined)[] = [];
  const tables: (TableFacts | undefined)[] = [];

  for (const use of uses) {
    const codecs = new Map(use.table.columns.map((column) => [column.name, codecFor(column.type, type.timezone)]));
    const columns = use.table.columns.filter(({ generated }) => !generated).map(({ name }) => name);

    const unseen = isUnseen(type, use, uses);

    for (const step of use.steps) {
      steps[step.slot] = {
        ...planTableStep(use, step, codecs, spaces, type.timezone),
        unseen,
        countsWrites: countsWrites(step, catalog),
      };
      tables[step.slot] = {
        columns,
        changesDirectly: changesDirectly(use, step, spaces),
        bases: use.table.bases,
        spreads: spreads(use.table, step),
      };
    }
  }

  const dataTypes = new Map(catalog.dataTypes.map(({ oid, type }) => [oid, type]));
  for (const step of type.allSteps) if (step.kind === 'sql') steps[step.slot] = planSql(step, catalog, dataTypes);

  const mayDefer = runsUserCode || rowByRow.length > 0 || uses.some((use) => isWritten(use) && use.table.hasDeferred);
  const deferred = mayDefer ? catalog.deferred : [];
  // A group checks deferred keys at once, which is stricter. A deferred trigger may judge otherwise if it runs early.
  const needsCare =
    (runsUserCode && deferred.some(({ isTrigger }) => isTrigger)) ||
    type.allSteps.some(({ kind, retry }) => kind === 'sql' && retry);

  return {
    type,
    tables,
    epoch,
    steps,
    rowByRow,
    runsUserCode,
    deferred: deferred.map(({ name }) => name),
    needsCare,
    referenced: catalog.referenced,
    turns: turnsNeeded(type, uses),
    commitsEarly: commitsEarly(type),
  };
}

function planTableStep(
  use: TableUse,
  step: TableStep,
  codecs: ReadonlyMap<string, ColumnCodec>,
  spaces: KeySpaces,
  timezone: string,
): Omit<TablePlan, 'unseen' | 'countsWrites'> {
  const { table } = use;
  const keys = step.kind === 'seek' ? [] : spaces.keyColumns(use);
  const read: Columns = step.after ? 'all' : step.use.columns;
  const lookup = step.kind === 'insert' ? undefined : lookupOf(use, step);

  const returned = (wanted: Columns): Returned => {
    const named = table.columns.filter(({ name }) => wanted === 'all' || wanted.has(name));
    const columns = [...new Set<Column>([...keys, ...named])];
    const readers = named.map((column) => ({
      name: column.name,
      index: columns.indexOf(column),
      codec: codecs.get(column.name) as ColumnCodec,
    }));
    return { columns, read: readers };
  };

  return {
    kind: 'table',
    step,
    table,
    codecs,
    lookup,
    termWriters: lookup?.terms.map((term) => writerFor(term, timezone)) ?? [],
    found: returned(mergeColumns(read, step.reads.target)),
    written: returned(read),
    order: spaces.orderOf(use, step),
    blind: step.kind === 'insert' && isBlind(step),
  };
}

function isUnseen(type: MessageType, use: TableUse, uses: readonly TableUse[]): boolean {
  const { userCode, bases } = use.table;
  const mayShow = (other: TableUse): boolean =>
    !other.table.stored || (other !== use && other.table.bases.some((oid) => bases.includes(oid)));

  const onlyInserted = use.steps.every(({ kind }) => kind === 'insert') && userCode.length === 0;
  return onlyInserted && !uses.some(mayShow) && !type.allSteps.some(({ kind }) => kind === 'sql');
}

function lookupOf(use: TableUse, step: Exclude<TableStep, { kind: 'insert' }>): Lookup {
  const { table } = use;
  const terms = step.match.map(({ column, operator }) => ({ column: columnOf(table, column), operator }));
  if (step.kind !== 'seek') {
    return { terms, orderBy: [], limit: step.multiple ? undefined : 2, lock: true, identify: true, count: false };
  }

  // Two rows tell "many" from "one". Only a formula or a hook can ask for more.
  const readsCount = step.use.read || step.after !== undefined;
  const limit = readsCount ? step.limit : Math.min(step.limit ?? 2, 2);
  const count = readsCount && !step.use.allRows && step.limit !== 1 && !matchesOneAtMost(table, step);
  return { terms, orderBy: step.orderBy, limit, lock: use.steps.some(isChange), identify: false, count };
}

function changesDirectly(use: TableUse, step: TableStep, spaces: KeySpaces): boolean {
  if (!isChange(step) || needsTarget(step) || spaces.losesKeys(use, step)) return false;
  // Postgres hashes a list in a lookup. In a shared change it would go through the list for each row.
  if (step.match.some(takesList)) return false;
  return step.multiple || matchesOneAtMost(use.table, step);
}

function commitsEarly(type: MessageType): Plan['commitsEarly'] {
  const commits = (step: Step): boolean =>
    (type.commit === 'step' && step.kind !== 'script' && step.kind !== 'seek') ||
    Object.values(step.outcomes).some(({ transaction }) => transaction === 'commit');

  const first = type.allSteps.findIndex(commits);
  if (first < 0) return 'never';

  const later = type.allSteps.slice(first + 1);
  if (type.maxLoops !== undefined || later.some(({ kind, retry }) => kind === 'script' || retry)) return 'always';
  return later.some(({ kind }) => kind === 'sql') ? 'whenAlone' : 'never';
}
