import type { MessageType } from '../definition/message-type.js';
import { isCall, isChange, limitsOf, type SqlStep, type Step, type TableStep } from '../definition/step.js';
import { needsTarget } from '../engine/change.js';
import type { StepFacts } from '../engine/requests.js';
import type { Columns } from '../formula/formula.js';
import { mergeColumns } from '../formula/reads.js';
import { statement } from '../postgres/connection.js';
import { type ColumnCodec, codecFor } from '../target/codecs/column-codec.js';
import { takesList, writerFor } from '../target/codecs/term-value.js';
import type { Effects } from '../target/effects/effects.js';
import { isOwn, isWrite } from '../target/effects/effects.js';
import type { PartitionRanges } from '../target/partition-ranges.js';
import type { Lookup } from '../target/statements.js';
import { type Column, columnOf } from '../target/table.js';
import type { Catalog } from './catalog.js';
import { planClock } from './clock.js';
import { heldCalls } from './held-calls.js';
import { arePredictable } from './key-prediction.js';
import { KeySpaces } from './key-spaces.js';
import type { Plan, Reason, SqlPlan, StepPlan, TablePlan } from './plan.js';
import type { Returned, ShapedStep } from './shapes.js';
import { Shapes } from './shapes.js';
import { isolationReasons, sharingReasons } from './single-reasons.js';
import { tableLocks } from './table-locks.js';
import { matchesOneAtMost, overlap, type StepUse, type TableUse, tableUses } from './table-use.js';

export function makePlan(type: MessageType, catalog: Catalog, remote: Plan['remote'] = []): Plan {
  const uses = tableUses(type, catalog);
  const spaces = new KeySpaces(type, uses);
  const { columnsOf, ...clock } = planClock(type, catalog, uses);
  const steps: (StepPlan | undefined)[] = [];
  const facts: (StepFacts | undefined)[] = [];

  for (const step of type.allSteps) {
    const effects = catalog.effects[step.slot];
    if (!effects) continue;

    const use = uses.find((each) => each.steps.some((own) => own.step === step)) as TableUse;
    const own = use?.steps.find((each) => each.step === step) as StepUse;
    facts[step.slot] = {
      ...tablesReached(effects),
      columns:
        step.kind === 'sql' ? [] : use.table.columns.filter(({ generated }) => !generated).map(({ name }) => name),
      changesDirectly: step.kind !== 'sql' && changesDirectly(use, own, spaces),
    };
    steps[step.slot] =
      step.kind === 'sql'
        ? planSqlStep(step, effects, spaces, catalog)
        : planTableStep(type, use, own, spaces, columnsOf(step), catalog);
  }

  const effectOnReferences = effectOnChecks(type, catalog);
  const isolating = isolationReasons(type, catalog);
  const singleReasons: Reason[] = [...isolating, ...sharingReasons(type, catalog, uses), ...spaces.reasons];
  // Two messages may then reach one row by keys that cannot be compared.
  for (const { table } of clock.kind === 'shared' ? [] : spaces.tablesWithSeveralLookups()) {
    singleReasons.push({
      step: undefined,
      what: `reads the clock, and looks ${table.name} up in several ways`,
      path: [],
    });
  }
  if (effectOnReferences === 'removes' && singleReasons.length === 0) {
    singleReasons.push({ step: undefined, what: 'may remove rows that its own checks look for', path: [] });
  }

  const all = catalog.effects.filter((effects) => effects !== undefined);
  const locks = tableLocks(type, catalog, uses);
  const firstStatement = steps.find(Boolean)?.step.slot ?? Number.POSITIVE_INFINITY;
  const held = heldCalls(type, steps);
  const waitsInPlace = (step: Step) =>
    step.kind === 'remoteSeek' || (isCall(step) && (!limitsOf(step) || held.has(step)));
  const isUnknown = all.some(({ unknown }) => unknown.length > 0);
  const defersTriggers = all.some(({ defers }) => defers === 'triggers');
  const defers = all.some((effects) => effects.defers !== 'nothing') || (isUnknown && isolating.length > 0);
  // With no keys to go by, any two rows may be for the same one, and so need different times.
  const isolatesRows = isolating.length > 0 || (singleReasons.length > 0 && clock.kind !== 'shared');

  return {
    type,
    facts,
    steps,
    remote,
    fingerprint: catalog.fingerprint,
    referenced: catalog.referenced,
    effectOnReferences,
    singleReasons,
    isolatesRows,
    leavesState: isUnknown || all.some(({ state }) => state.length > 0),
    clock,
    predictsKeys: arePredictable(steps, type.steps),
    spansPartitions: steps.some((step) => step?.kind === 'table' && step.routing),
    runsUserSql: all.some(({ runsUserSql }) => runsUserSql),
    defers,
    // A group checks an isolated row's constraints only at its end.
    needsSavepoints: type.allSteps.some(
      (step) => (step.kind === 'sql' && step.retry) || (defers && isolatesRows && commitsAfter(type, step)),
    ),
    locks,
    locksPerConnection: catalog.locksPerConnection,
    runsInParallel: type.allSteps.some(({ slot, independent }) => !independent && facts[slot]?.writes === 'all')
      ? (type.concurrency ?? 1) > 1
      : locks.every(({ mode, keys }) => mode !== 'write' || keys),
    makesCalls: type.allSteps.some(
      (step) => isCall(step) || waitsInPlace(step) || step.before || step.after || step.retry,
    ),
    callsAmidSteps: type.allSteps.some(
      (step) =>
        step.slot >= firstStatement &&
        (waitsInPlace(step) ||
          step.after ||
          (step.retry && !isCall(step)) ||
          (step.before && step.slot > firstStatement)),
    ),
    hasLimitedCalls: type.allSteps.some(limitsOf),
    heldCalls: held,
    commitsEarly: commitsEarly(type, defersTriggers),
    missing: type.allSteps.flatMap(
      (step) => catalog.effects[step.slot]?.missing.map((each) => ({ ...each, step })) ?? [],
    ),
  };
}

function tablesReached({ accesses, unknown }: Effects): Pick<StepFacts, 'reads' | 'writes'> {
  if (unknown.length > 0) return { reads: 'all', writes: 'all' };
  return { reads: accesses.map(({ table }) => table), writes: accesses.filter(isWrite).map(({ table }) => table) };
}

function planSqlStep(step: SqlStep, effects: Effects, spaces: KeySpaces, catalog: Catalog): SqlPlan {
  const { accesses, unknown, state, writesUncounted, isPreparable } = effects;
  const writes = unknown.length > 0 || accesses.some(isWrite) || effects.hasOtherWrites;
  const countsWrites = !writesUncounted && unknown.length === 0 && accesses.some((one) => isOwn(one) && isWrite(one));
  // Only its result tells whether a statement that looks for rows has written any.
  const surelyWrites = writes && !(countsWrites && accesses.some((one) => isOwn(one) && one.kind === 'read'));

  const single = { ...statement(step.text, catalog.fingerprint.value), keepsFirstRow: !step.use.allRows };
  return {
    kind: 'sql',
    step,
    shape: { kind: 'sql', statement: single, single, width: step.params.length, columns: [], codecs: [] },
    writers: catalog.parameterWriters[step.slot] ?? [],
    dataTypes: catalog.dataTypes,
    isPreparable,
    order: spaces.orderOf(step),
    writes,
    countsWrites,
    changesState: state.length > 0,
    isResultUnused: surelyWrites && isResultUnused(step),
  };
}

function planTableStep(
  { timezone }: MessageType,
  use: TableUse,
  own: StepUse,
  spaces: KeySpaces,
  clockColumns: readonly Column[],
  { fingerprint, partitionRanges }: Catalog,
): TablePlan {
  const { table } = use;
  const { effects } = own;
  const step = own.step as TableStep;
  const codecs = new Map(table.columns.map((column) => [column.name, codecFor(column.type, timezone)]));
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

  const planned = {
    step,
    table,
    codecs,
    lookup,
    clockColumns,
    routing: routingOf(lookup, partitionRanges.get(table.oid)),
    found: returned(mergeColumns(read, step.reads.target)),
    written: returned(read),
  };
  return {
    ...planned,
    kind: 'table',
    shapes: new Shapes(planned, fingerprint.value),
    termWriters: lookup?.terms.map((term) => writerFor(term, timezone)) ?? [],
    order: spaces.orderOf(step),
    writes: step.kind !== 'seek' || effects.accesses.some(isWrite),
    countsWrites: !effects.writesUncounted,
    changesState: effects.state.length > 0 || effects.unknown.length > 0,
    isResultUnused: step.kind === 'insert' && isResultUnused(step),
  };
}

function routingOf(lookup: Lookup | undefined, ranges: PartitionRanges | undefined): ShapedStep['routing'] {
  const term = lookup?.terms.findIndex(
    ({ column, operator }) => operator === 'eq' && column.name === ranges?.column.name,
  );
  return ranges && term !== undefined && term >= 0 ? { ranges, term } : undefined;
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
  const lock = use.steps.some(({ does }) => does.includes('update') || does.includes('delete'));
  return { terms, orderBy: step.orderBy, limit, lock, identify: false, count };
}

function changesDirectly(use: TableUse, own: StepUse, spaces: KeySpaces): boolean {
  const { step, effects } = own;
  if (!isChange(step) || needsTarget(step) || spaces.losesKeys(use, own)) return false;
  // A policy or a trigger may keep a row that is there from being counted, and an upsert would then insert another.
  if (step.kind === 'upsert' && (use.table.hasPolicies || effects.writesUncounted)) return false;
  // Postgres hashes a list in a lookup. In a shared change it would go through the list for each row.
  if (step.match.some(takesList)) return false;

  return step.multiple || matchesOneAtMost(use.table, step);
}

/** The row goes on in the same way whatever the step gives, unless it fails. */
function isResultUnused({ use, after, outcomes }: Step): boolean {
  if (use.read || after) return false;

  const rules = [outcomes.zero, outcomes.one, outcomes.many];
  const alike = new Set(rules.map((rule) => JSON.stringify([rule.action, rule.transaction]))).size === 1;
  return alike && rules.every(({ log, action }) => log === false && action.kind !== 'endJob');
}

function effectOnChecks(type: MessageType, { effects, checkEffects }: Catalog): Plan['effectOnReferences'] {
  const all = effects.filter((each) => each !== undefined);
  const writes = all.flatMap(({ accesses }) => accesses.filter(isWrite));
  const isUnknown = type.allSteps.some((step) => !step.independent && effects[step.slot]?.unknown.length);
  let effect: Plan['effectOnReferences'] = 'none';

  for (const [index, check] of type.checks.entries()) {
    const lookup = checkEffects[index];
    if (check.kind !== 'references' || !lookup) continue;
    if (isUnknown || (lookup.unknown.length > 0 && writes.length > 0)) return 'removes';

    const matched = check.match.map(({ column }) => column);
    const isAltered = all.some(({ altered }) => overlap(altered.update, matched));
    for (const read of lookup.accesses) {
      for (const { kind, columns } of writes.filter(({ table }) => table === read.table)) {
        // Behind a view or a policy, even an insert may take a row away.
        if (!isOwn(read) || kind === 'delete') return 'removes';
        if (kind === 'update' && (isAltered || overlap(columns, matched))) return 'removes';
        effect = 'adds';
      }
    }
  }
  return effect;
}

/** @param defersTriggers only a real commit runs those when they are due */
function commitsEarly(type: MessageType, defersTriggers: boolean): Plan['commitsEarly'] {
  const first = type.allSteps.findIndex((step) => commitsAfter(type, step));
  if (first < 0) return 'never';

  const later = type.allSteps.slice(first + 1);
  const mayWait =
    type.maxLoops !== undefined || later.some((step) => isCall(step) || step.kind === 'remoteSeek' || step.retry);
  if (mayWait || defersTriggers) return 'always';
  return later.some(({ kind }) => kind === 'sql') ? 'whenAlone' : 'never';
}

function commitsAfter(type: MessageType, { kind, outcomes }: Step): boolean {
  const isEachStep = type.commit === 'step' && !['script', 'http', 'seek', 'remoteSeek', 'use'].includes(kind);
  return isEachStep || Object.values(outcomes).some(({ transaction }) => transaction === 'commit');
}
