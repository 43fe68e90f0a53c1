import type { MessageType } from '../definition/message-type.js';
import { isTableStep, type Step } from '../definition/step.js';
import type { StepState } from '../formula/formula.js';
import { fromStored, toStored } from '../values/json/stored.js';
import type { Value, ValueObject } from '../values/value.js';
import type { RowInput, RowRun, Taken } from './row-run.js';
import { succeeded } from './step-state.js';

/** A row's journal as it is stored. */
interface Journal {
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
  readonly lap: number;
  readonly error: StepState['error'];
}

export const EMPTY_JOURNAL = JSON.stringify({ steps: {}, variables: {} } satisfies Journal);

/** Names each time that a run of a row takes a step: by the step, the iteration and the visit. */
class Visits {
  private readonly counts = new Map<string, number>();
  total = 0;

  upcoming(step: Step, iteration: string): string {
    return `${step.name}@${iteration}#${(this.counts.get(`${step.name}@${iteration}`) ?? 0) + 1}`;
  }

  add({ step, iteration }: Taken): void {
    const place = `${step.name}@${iteration}`;
    this.counts.set(place, (this.counts.get(place) ?? 0) + 1);
    this.total++;
  }
}

/** What a row committed in earlier attempts, and what fed it. */
export class Recorded {
  readonly variables: ReadonlyMap<string, Value>;
  readonly journal: Journal;
  private readonly visits = new WeakMap<RowRun, Visits>();

  constructor(text: string) {
    this.journal = JSON.parse(text) as Journal;
    this.variables = new Map(Object.entries(this.journal.variables).map(([name, value]) => [name, fromStored(value)]));
  }

  /** The result that the row got when it last took the step that it is about to take. */
  next(row: RowRun, step: Step): StepState | undefined {
    const visits = this.visits.get(row) ?? new Visits();
    this.visits.set(row, visits);
    for (const taken of row.trail.slice(visits.total)) visits.add(taken);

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
      const read = isTableStep(step) && step.use.columns !== 'all' ? [...step.use.columns] : [];
      const missing = first && read.find((column) => !Object.hasOwn(first, column));
      if (missing) return `the definition now reads $${step.name}.${missing}, which was not recorded`;
    }
    return undefined;
  }
}

/** The record is of a later lap of a loop, and the step's `when` keeps it from running in this one. */
function isPassedOver(row: RowRun, { when }: Step, { lap }: StoredStep): boolean {
  return row.backwardJumps < lap && when !== undefined && when.evaluate(row).kind !== 'run';
}

function rowsOf(stored: StoredStep): ValueObject[] {
  return fromStored(stored.rows) as ValueObject[];
}

/** The input for another run of a row within the same attempt, which repeats nothing that this run has committed. */
export function rerunOf(row: RowRun): RowInput {
  const journal = journalOf(row);
  return { ...row.input, recorded: journal ? new Recorded(journal) : undefined, earlierRun: row };
}

/** What must be kept so that another run of the row repeats no committed write. Undefined if there is nothing. */
export function journalOf(row: RowRun): string | undefined {
  const earlier = row.input.recorded?.journal;
  const writes = row.writes();
  if (writes.length === 0) return earlier && JSON.stringify(earlier);

  const { steps: kept, variables: read } = withFeeders(row, writes);
  const abandoned = abandonedLaps(row, writes);
  const steps = { ...earlier?.steps };
  const visits = new Visits();

  for (const taken of row.trail) {
    const key = visits.upcoming(taken.step, taken.iteration);
    visits.add(taken);
    const { step, lap } = taken;
    if (!kept.has(taken) && (!abandoned.has(lap) || step.kind === 'forEach')) continue;

    const { rows, rowCount, matched, inserted, error } = taken.state;
    steps[key] = { name: step.name, kind: step.kind, rows: toStored(rows), rowCount, matched, inserted, lap, error };
  }

  const variables = row.program.type.variables.flatMap(({ name }, slot) => {
    const value = row.variables[slot];
    return read.has(slot) && value !== undefined ? [[name, toStored(value)] as const] : [];
  });
  return JSON.stringify({ steps, variables: { ...earlier?.variables, ...Object.fromEntries(variables) } });
}

/**
 * The laps of a loop that gave up on a write which a later lap committed. They are kept whole: if one of them went
 * better in another run, it would make that write a second time.
 */
function abandonedLaps({ trail, backwardJumps }: RowRun, writes: readonly Taken[]): Set<number> {
  if (backwardJumps === 0) return new Set();

  const placeOf = ({ step, iteration }: Taken): string => `${step.name}@${iteration}`;
  const lastLaps = new Map(writes.map((write) => [placeOf(write), write.lap]));
  const repeated = trail.filter((taken) => isGivenUp(taken) && taken.lap < (lastLaps.get(placeOf(taken)) ?? 0));
  return new Set(repeated.map(({ lap }) => lap));
}

/** A failure that is only logged is not made up for by a later lap, and so is left for a replay to mend. */
function isGivenUp({ step, state, effect }: Taken): boolean {
  const { log, action } = step.outcomes.failure;
  return effect === 'undone' || (state.outcome === 'failure' && (log === false || action.kind === 'goto'));
}

/** Goes back through the trail, keeping each write, what it read, and the earlier lookups of its table. */
function withFeeders(row: RowRun, writes: readonly Taken[]): { steps: Set<Taken>; variables: Set<number> } {
  const { allSteps } = row.program.type;
  const committed = new Set(writes);
  const steps = new Set<Taken>();
  const variables = new Set<number>();
  const readers = new Map<number, Taken>();
  const writers = new Map<Step, Set<string>>();
  const logged = row.trail.filter(({ step, state }) => step.outcomes[state.outcome].log !== false);
  const toMend = new Set(logged.map(({ iteration }) => iteration));

  for (const taken of row.trail.toReversed()) {
    const { step } = taken;
    const reader = readers.get(step.slot);
    readers.delete(step.slot);
    // A failure is tried again, and so is a write that was undone.
    if (taken.state.outcome === 'failure' || step.kind === 'forEach') continue;
    if (!committed.has(taken) && (taken.effect === 'write' || taken.effect === 'undone')) continue;

    const feeds = reader !== undefined && inSameElement(allSteps, taken, reader);
    if (!committed.has(taken) && !feeds && !wouldBeMisled(row, taken, writers, toMend)) continue;

    steps.add(taken);
    if (committed.has(taken)) writers.set(step, (writers.get(step) ?? new Set<string>()).add(taken.iteration));

    for (const { reads } of [step, ...allSteps.filter((loop) => encloses(loop, step))]) {
      for (const slot of reads.steps.keys()) readers.set(slot, taken);
      for (const slot of reads.variables) variables.add(slot);
    }
  }
  return { steps, variables };
}

/** Within a `forEach`, a step sees nothing of what another element found. */
function inSameElement(allSteps: readonly Step[], first: Taken, second: Taken): boolean {
  return elementOf(allSteps, first, second.step) === elementOf(allSteps, second, first.step);
}

/** The part of a step's iteration that belongs to the loops which it shares with another step. */
function elementOf(allSteps: readonly Step[], { step, iteration }: Taken, other: Step): string {
  const depth = allSteps.filter((loop) => encloses(loop, step) && encloses(loop, other)).length;
  return iteration.split('/', depth + 1).join('/');
}

/**
 * Whether the lookup, if it ran again, could take a later writer's work for what was there before, or repeat it.
 * @param writers the iterations in which each has committed
 * @param toMend the iterations that logged an error
 */
function wouldBeMisled(row: RowRun, lookup: Taken, writers: Map<Step, Set<string>>, toMend: Set<string>): boolean {
  const { allSteps } = row.program.type;

  return [...writers].some(([step, iterations]) => {
    if (!changesTableOf(row, step, lookup.step)) return false;
    if (!toMend.has(lookup.iteration) || !(row.rejected || (step === lookup.step && step.kind === 'update')))
      return true;

    // An element of a loop that logged an error is for a replay to mend, and a missed update for a retry too. What
    // other elements wrote does not stop that.
    const element = elementOf(allSteps, lookup, step);
    return [...iterations].some((iteration) => `${iteration}/`.startsWith(`${element}/`));
  });
}

function encloses(loop: Step, step: Step): boolean {
  return loop.kind === 'forEach' && loop.steps.some((inner) => inner === step || encloses(inner, step));
}

function changesTableOf({ program: { facts } }: RowRun, writer: Step, lookup: Step): boolean {
  const { writes = [] } = facts[writer.slot] ?? {};
  const { reads = [] } = facts[lookup.slot] ?? {};
  if (writes === 'all' || reads === 'all') return writes.length > 0 && reads.length > 0;
  return writes.some((table) => reads.includes(table));
}
