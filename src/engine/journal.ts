import type { MessageType } from '../definition/message-type.js';
import type { Step } from '../definition/step.js';
import type { StepState } from '../formula/formula.js';
import { fromStored, toStored } from '../values/json/stored.js';
import type { Value, ValueObject } from '../values/value.js';
import type { RowInput, RowRun, StepVisit } from './row-run.js';
import { paramsReadBy } from './shared-params.js';
import { succeeded } from './step-state.js';

/** A row's journal as it is stored. */
interface StoredJournal {
  /** By step name, iteration and visit. */
  readonly steps: Record<string, StoredStep>;
  readonly variables: Record<string, unknown>;
}

interface StoredStep {
  readonly name: string;
  readonly kind: Step['kind'];
  readonly rows: unknown;
  readonly rowCount: number;
  readonly matched: number;
  readonly inserted: boolean;
  /** The loop count of the visit. */
  readonly lap: number;
  readonly error: StepState['error'];
}

export const EMPTY_JOURNAL = JSON.stringify({ steps: {}, variables: {} } satisfies StoredJournal);

/** Names each time that a run of a row takes a step: by the step, the iteration and the visit. */
class Visits {
  private readonly counts = new Map<string, number>();
  total = 0;

  upcoming(step: Step, iteration: string): string {
    return `${step.name}@${iteration}#${(this.counts.get(`${step.name}@${iteration}`) ?? 0) + 1}`;
  }

  add({ step, iteration }: StepVisit): void {
    const place = `${step.name}@${iteration}`;
    this.counts.set(place, (this.counts.get(place) ?? 0) + 1);
    this.total++;
  }
}

/** What a row committed in earlier attempts, and what fed it. */
export class RowJournal {
  readonly variables: ReadonlyMap<string, Value>;
  readonly journal: StoredJournal;
  private readonly visits = new WeakMap<RowRun, Visits>();

  constructor(text: string) {
    this.journal = JSON.parse(text) as StoredJournal;
    this.variables = new Map(Object.entries(this.journal.variables).map(([name, value]) => [name, fromStored(value)]));
  }

  /** The result that the row got when it last took the step that it is about to take. */
  next(row: RowRun, step: Step): StepState | undefined {
    const visits = this.visits.get(row) ?? new Visits();
    this.visits.set(row, visits);
    for (const visit of row.trail.slice(visits.total)) visits.add(visit);

    const stored = this.journal.steps[visits.upcoming(step, row.iteration)];
    if (!stored || isPassedOver(row, step, stored)) return undefined;

    const state = succeeded(rowsOf(stored), stored.rowCount, stored.matched, stored.inserted);
    return stored.error ? { ...state, outcome: 'failure', error: stored.error } : state;
  }

  /** Why the type, as it is now defined, cannot go on from here. */
  misfit(type: MessageType): string | undefined {
    for (const stored of Object.values(this.journal.steps)) {
      const step = type.allSteps.find(({ name, kind }) => name === stored.name && kind === stored.kind);
      if (!step) return `its recorded ${stored.kind} step "${stored.name}" is no longer in the definition`;

      const [first] = rowsOf(stored);
      const read = ('table' in step || step.kind === 'use') && step.use.columns !== 'all' ? [...step.use.columns] : [];
      const missing = first && read.find((column) => !Object.hasOwn(first, column));
      if (missing) return `the definition now reads $${step.name}.${missing}, which was not recorded`;
    }
    return undefined;
  }
}

/** The result was recorded in a later pass through a loop, and the step's `when` skips the step in this pass. */
function isPassedOver(row: RowRun, { when }: Step, stored: StoredStep): boolean {
  return row.backwardJumps < stored.lap && when !== undefined && when.evaluate(row).kind !== 'run';
}

function rowsOf(stored: StoredStep): ValueObject[] {
  return fromStored(stored.rows) as ValueObject[];
}

/**
 * The input for another run of a row within the same attempt, which repeats nothing that this run has committed. Nor does
 * it try a step again that failed or was undone before such a commit: that step would now meet the row's own later work.
 */
export function rerunOf(row: RowRun): RowInput {
  const journal = journalOf(row);
  const keyOf = (step: Step, iteration: string, loopCount: number): string => `${step.slot}@${iteration}#${loopCount}`;
  const lastWrite = row.writes().at(-1);
  const visits = new Map(
    row.trail
      .slice(0, lastWrite ? row.trail.indexOf(lastWrite) : 0)
      .filter(({ effect, state }) => effect === 'undone' || (effect === 'none' && state.outcome === 'failure'))
      .map((visit) => [keyOf(visit.step, visit.iteration, visit.loopCount), visit]),
  );

  return {
    ...row.input,
    recorded: journal ? new RowJournal(journal) : undefined,
    earlierRun: row,
    earlierVisit: ({ iteration, backwardJumps }, step) => visits.get(keyOf(step, iteration, backwardJumps)),
  };
}

/** What must be kept so that another run of the row repeats no committed write. Undefined if there is nothing. */
export function journalOf(row: RowRun): string | undefined {
  const earlier = row.input.recorded?.journal;
  const writes = row.writes();
  if (writes.length === 0) return earlier && JSON.stringify(earlier);

  const { steps: kept, variables: read } = withFeeders(row, writes);
  const abandoned = abandonedPasses(row, writes);
  const steps = { ...earlier?.steps };
  const visits = new Visits();

  for (const visit of row.trail) {
    const key = visits.upcoming(visit.step, visit.iteration);
    visits.add(visit);
    const { step, loopCount } = visit;
    if (!kept.has(visit) && (!abandoned.has(loopCount) || step.kind === 'forEach')) continue;

    const { rows, rowCount, matched, inserted, error } = visit.state;
    steps[key] = {
      name: step.name,
      kind: step.kind,
      rows: toStored(rows),
      rowCount,
      matched,
      inserted,
      lap: loopCount,
      error,
    };
  }

  const variables = row.program.type.variables.flatMap(({ name }, slot) => {
    const value = row.variables[slot];
    return read.has(slot) && value !== undefined ? [[name, toStored(value)] as const] : [];
  });
  for (const [key, value] of paramsReadBy(row, kept)) variables.push([key, toStored(value)]);
  return JSON.stringify({ steps, variables: { ...earlier?.variables, ...Object.fromEntries(variables) } });
}

/**
 * The passes through a loop, by loop count, in which a write failed or was undone that a later pass then committed.
 * All their steps are recorded, or a retry could succeed in the earlier pass and make that write a second time.
 */
function abandonedPasses({ trail, backwardJumps }: RowRun, writes: readonly StepVisit[]): Set<number> {
  if (backwardJumps === 0) return new Set();

  const placeOf = ({ step, iteration }: StepVisit): string => `${step.name}@${iteration}`;
  const lastPasses = new Map(writes.map((write) => [placeOf(write), write.loopCount]));
  const repeated = trail.filter((visit) => isGivenUp(visit) && visit.loopCount < (lastPasses.get(placeOf(visit)) ?? 0));
  return new Set(repeated.map(({ loopCount }) => loopCount));
}

/** A failure that is only logged does not count: no later pass makes up for it, so a replay must run the step again. */
function isGivenUp({ step, state, effect }: StepVisit): boolean {
  const { log, action } = step.outcomes.failure;
  return effect === 'undone' || (state.outcome === 'failure' && (log === false || action.kind === 'goto'));
}

/** Goes back through the trail, keeping each write, what it read, and the earlier lookups of its table. */
function withFeeders(row: RowRun, writes: readonly StepVisit[]): { steps: Set<StepVisit>; variables: Set<number> } {
  const { allSteps } = row.program.type;
  const committed = new Set(writes);
  const steps = new Set<StepVisit>();
  const variables = new Set<number>();
  const readers = new Map<number, StepVisit>();
  const writers = new Map<Step, Set<string>>();
  const logged = row.trail.filter(({ step, state }) => step.outcomes[state.outcome].log !== false);
  const toMend = new Set(logged.map(({ iteration }) => iteration));

  for (const visit of row.trail.toReversed()) {
    const { step } = visit;
    const reader = readers.get(step.slot);
    readers.delete(step.slot);
    // A failure is tried again, and so is a write that was undone.
    if (visit.state.outcome === 'failure' || step.kind === 'forEach') continue;
    if (!committed.has(visit) && (visit.effect === 'write' || visit.effect === 'undone')) continue;

    const feeds = reader !== undefined && inSameElement(allSteps, visit, reader);
    if (!committed.has(visit) && !feeds && !wouldBeMisled(row, visit, writers, toMend)) continue;

    steps.add(visit);
    if (committed.has(visit)) writers.set(step, (writers.get(step) ?? new Set<string>()).add(visit.iteration));

    for (const { reads } of [step, ...allSteps.filter((loop) => encloses(loop, step))]) {
      for (const slot of reads.steps.keys()) readers.set(slot, visit);
      for (const slot of reads.variables) variables.add(slot);
    }
  }
  return { steps, variables };
}

/** Within a `forEach`, a step sees nothing of what another element found. */
function inSameElement(allSteps: readonly Step[], first: StepVisit, second: StepVisit): boolean {
  return elementOf(allSteps, first, second.step) === elementOf(allSteps, second, first.step);
}

/** The part of a step's iteration that belongs to the loops which it shares with another step. */
function elementOf(allSteps: readonly Step[], { step, iteration }: StepVisit, other: Step): string {
  const depth = allSteps.filter((loop) => encloses(loop, step) && encloses(loop, other)).length;
  return iteration.split('/', depth + 1).join('/');
}

/**
 * Whether a lookup must be recorded because a later step wrote to its table. Run again, it would find that write, and
 * the row could take another path.
 * @param writers the iterations in which each has committed
 * @param toMend the iterations that logged an error
 */
function wouldBeMisled(row: RowRun, lookup: StepVisit, writers: Map<Step, Set<string>>, toMend: Set<string>): boolean {
  const { allSteps } = row.program.type;

  return [...writers].some(([step, iterations]) => {
    if (!changesTableOf(row, step, lookup.step)) return false;
    if (!toMend.has(lookup.iteration) || !(row.rejected || (step === lookup.step && step.kind === 'update')))
      return true;

    // This element of a `forEach` logged an error, as when its update matched no row, so the next run repeats its
    // lookup. Only a write for the same element would mislead that.
    const element = elementOf(allSteps, lookup, step);
    return [...iterations].some((iteration) => `${iteration}/`.startsWith(`${element}/`));
  });
}

function encloses(loop: Step, step: Step): boolean {
  return loop.kind === 'forEach' && holds(loop, step);
}

function holds(outer: Step, step: Step): boolean {
  return 'steps' in outer && outer.steps.some((inner) => inner === step || holds(inner, step));
}

function changesTableOf({ program: { facts } }: RowRun, writer: Step, lookup: Step): boolean {
  const { writes = [] } = facts[writer.slot] ?? {};
  const { reads = [] } = facts[lookup.slot] ?? {};
  if (writes === 'all' || reads === 'all') return writes.length > 0 && reads.length > 0;
  return writes.some((table) => reads.includes(table));
}
