import type { SharedRates } from '../connections/limiter.js';
import type { MessageType } from '../definition/message-type.js';
import type { Action, MatchTerm, PublishStep, Step } from '../definition/step.js';
import type { ExitStatus, MessageInfo, Scope, StepState } from '../formula/formula.js';
import { noteDerived } from '../source/mask.js';
import type { SourceRow } from '../source/source-row.js';
import type { Value, ValueObject } from '../values/value.js';
import { sentVariable } from './call-memory.js';

import type { Flow, Reply, StepFacts } from './requests.js';

/** What all the rows of a type run with. */
export interface Program {
  readonly type: MessageType;
  /** By step slot. */
  readonly facts: readonly (StepFacts | undefined)[];
  /** By the slot of each seek in another database. */
  readonly finders?: readonly (RemoteFinder | undefined)[] | undefined;
  /** The top-level step that rows begin at, from 0. */
  readonly firstStep?: number | undefined;
  readonly sharedRates?: SharedRates | undefined;
}

export interface RemoteFinder {
  /** Fails with `ValueError` or `TimedOut` where the row is at fault. Any other error ends the transaction. */
  find(match: readonly Value[]): Promise<Reply>;
}

/** Why a row is rejected before any step. */
export interface Violation {
  readonly message: string;
  readonly code?: string | undefined;
  readonly check?: { readonly name: string; readonly kind: string } | undefined;
}

export interface RowError extends Violation {
  readonly step: string | undefined;
}

/** Looks on as a row runs, and changes nothing. */
export interface Watcher {
  /** Stands between a step's flow and the driver. */
  step(row: RowRun, step: Step, flow: Flow<Action>): Flow<Action>;
  /** What a script or a connection is given. */
  sends(values: Partial<Record<'params' | 'request' | 'query' | 'headers' | 'body', ValueObject>>): void;
  lookup(terms: readonly MatchTerm[], values: readonly Value[]): void;
}

/** A row's journal, as its run reads it. */
interface Journal {
  readonly variables: ReadonlyMap<string, Value>;
  readonly journal: Record<'steps' | 'variables', Record<string, unknown>>;
  next(row: RowRun, step: Step): StepState | undefined;
}

/** A row to run. It may be run any number of times; only the last run counts. */
export interface RowInput {
  readonly source: SourceRow;
  readonly message: MessageInfo;
  /** What earlier attempts committed. */
  readonly recorded?: Journal | undefined;
  /** A run in this attempt that was given up. What it committed, and published, stands. */
  readonly earlierRun?: RowRun | undefined;
  /** How that run took a step that failed or was undone, if it went on to commit a write. */
  readonly earlierVisit?: ((row: RowRun, step: Step) => StepVisit | undefined) | undefined;
  readonly violations?: readonly Violation[] | undefined;
  readonly watcher?: Watcher | undefined;
  /** What its transaction keeps failing with, outside any step's Failure. The job then ends before any step. */
  readonly fault?: Omit<JobEnd, 'step'> | undefined;
  /** Which row of a table or a query it is. */
  readonly sourceKey?: string | undefined;
  /** It is a rejected row that a person has changed. */
  readonly edited?: boolean | undefined;
}

export interface StepPublication {
  readonly step: PublishStep;
  readonly id: string;
  readonly body: ValueObject;
  readonly headers: ValueObject;
  /** For a connection. */
  readonly path: string | undefined;
}

/** One step as one row took it. */
export interface StepVisit {
  readonly step: Step;
  /** The indexes of the enclosing `forEach` steps, such as `/2/1`. */
  readonly iteration: string;
  /** How often the row had jumped back by then. */
  readonly loopCount: number;
  readonly state: StepState;
  /** `recorded` gave the result of an earlier attempt. */
  effect: 'none' | 'write' | 'undone' | 'recorded';
  readonly publication: StepPublication | undefined;
}

export interface JobEnd {
  readonly status: ExitStatus;
  readonly step: string | undefined;
  readonly reason: string;
  readonly code?: string | undefined;
}

/** One run of one row: what its formulas see, and what it has done. */
export class RowRun implements Scope {
  readonly fields: ValueObject;
  readonly rowNumber: number;
  readonly message: MessageInfo;
  target: ValueObject | null = null;
  readonly locals: Value[] = [];
  readonly variables: (Value | undefined)[] = [];

  /** Each value that it has given shared steps, and that another run might not give again. */
  volatileParams: { key: string; value: Value; slot: number; iteration: string }[] | undefined;

  iteration = '';
  backwardJumps = 0;
  readonly trail: StepVisit[] = [];
  /** How much of the trail is committed or undone. */
  settled = 0;
  readonly errors: RowError[] = [];
  /** Set if the row ended its job. */
  jobEnd: JobEnd | undefined;
  /** `ended` has left its steps, with its work still pending. */
  stage: 'running' | 'ended' | 'committed' = 'running';

  constructor(
    readonly program: Program,
    readonly input: RowInput,
    readonly steps: (StepState | undefined)[] = new Array(program.type.allSteps.length),
  ) {
    this.fields = input.source.fields;
    this.rowNumber = input.source.number;
    this.message = input.message;
  }

  variable(slot: number): Value {
    const known = this.variables[slot];
    if (known !== undefined) return known;

    const variable = this.program.type.variables[slot];
    if (!variable) return null;

    let recorded = this.input.recorded?.variables.get(variable.name);
    if (recorded === undefined && variable.formula.reads.volatile) recorded = sentVariable(this.input.source, slot);
    const value = recorded === undefined ? variable.formula.evaluate(this) : recorded;
    this.variables[slot] = value;
    return value;
  }

  noteSecret(value: Value): void {
    noteDerived(this.input.source, value, this.program.type.timezone);
  }

  /** Frees what its steps found. Call it only once the row is on record. */
  forgetSteps(): void {
    this.trail.length = 0;
    this.steps.fill(undefined);
    this.locals.length = 0;
  }

  /** It logged an error, and is not about to run again. */
  get rejected(): boolean {
    const status = this.jobEnd?.status;
    return this.errors.length > 0 && status !== 'retry' && status !== 'disable';
  }

  /** It will never run again. */
  get finished(): boolean {
    const endedWell = this.jobEnd === undefined || this.jobEnd.status === 'success';
    return this.stage === 'committed' && this.errors.length === 0 && endedWell;
  }

  /** The committed writes of this run. */
  writes(): StepVisit[] {
    return this.trail.filter((taken, index) => index < this.settled && taken.effect === 'write');
  }
}
