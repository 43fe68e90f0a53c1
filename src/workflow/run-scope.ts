import type { SharedRates } from '../connections/limiter.js';
import type { TaskColumns } from '../definition/workflow/task-names.js';
import type { Workflow } from '../definition/workflow/workflow.js';
import { RowRun } from '../engine/row-run.js';
import { failed, succeeded } from '../engine/step-state.js';
import type { MessageInfo, StepState } from '../formula/formula.js';
import type { HeldRun } from '../store/workflows/runs.js';
import type { TaskState } from '../store/workflows/task-records.js';
import { convert } from '../values/convert.js';
import { fromStored } from '../values/json/stored.js';
import { unknownName } from '../values/nearest.js';
import { Timestamp } from '../values/time/timestamp.js';
import { ValueError, type ValueObject } from '../values/value.js';

/** A script is stopped by its task's own timeout. This is as long as a timer can wait. */
const NO_LIMIT_MS = 2 ** 31 - 1;
const NO_ROW = { number: 1, fields: {}, data: null, error: undefined, line: undefined };

/** What the formulas of one run read: its tasks and its variables. */
export class RunScope {
  /** What tasks have assigned, in order. */
  readonly assignments: { readonly task: string; readonly values: ValueObject }[] = [];
  private readonly steps: (StepState | undefined)[] = [];
  private readonly slots: ReadonlyMap<string, number>;
  private readonly program;
  private readonly message: MessageInfo;
  private values: ValueObject;

  constructor(
    private readonly workflow: Workflow,
    run: Pick<HeldRun, 'id' | 'startedAt' | 'variables'>,
    sharedRates: SharedRates | undefined,
  ) {
    this.slots = new Map(workflow.tasks.map(({ name, slot }) => [name, slot]));
    this.program = { type: { ...workflow.type, statementTimeoutMs: NO_LIMIT_MS }, facts: [], sharedRates };
    this.values = run.variables;
    this.message = {
      id: String(run.id),
      recordKey: `${run.id} ${run.startedAt.getTime()}`,
      type: workflow.name,
      name: null,
      routingKey: null,
      timestamp: Timestamp.fromEpochMs(run.startedAt.getTime()),
      attempt: 1,
      headers: {},
      body: run.variables,
    };
  }

  get variables(): ValueObject {
    return this.values;
  }

  /** A row for the engine. It sees the tasks as they change, and keeps the variables as they are now. */
  row(): RowRun {
    const row = new RowRun(this.program, { source: { ...NO_ROW }, message: this.message }, this.steps);
    const variables = this.workflow.variables.map(({ name }) => this.values[name] ?? null);
    return Object.assign(row, { variables });
  }

  show(state: TaskState): void {
    const slot = this.slots.get(state.task);
    if (slot !== undefined) this.steps[slot] = stepStateOf(state);
  }

  assign({ task, assigned }: TaskState): void {
    if (assigned === undefined) return;

    const values = fromStored(assigned) as ValueObject;
    this.values = { ...this.values, ...values };
    this.assignments.push({ task, values });
  }
}

function stepStateOf(state: TaskState): StepState {
  const { status, errorMessage = '', errorCode, successRows = 0 } = state;

  return {
    ...(status === 'FAILED' ? failed(new ValueError(errorMessage, errorCode)) : succeeded([], successRows)),
    // Most states are never read.
    get rows() {
      return [columnsOf(state)];
    },
  };
}

function columnsOf(state: TaskState): TaskColumns {
  const time = (text: string | undefined) => (text === undefined ? null : Timestamp.fromEpochMs(Date.parse(text)));

  return {
    Status: state.status,
    StartTime: time(state.startedAt),
    EndTime: time(state.endedAt),
    ErrorCode: state.errorCode ?? null,
    ErrorMsg: state.errorMessage ?? null,
    SuccessRows: state.successRows ?? 0,
    FailedRows: state.failedRows ?? 0,
    Result: state.rolledBackBy === undefined ? fromStored(state.result ?? null) : null,
  };
}

/** Values for a workflow's variables, each made of the same kind as its default. Throws `ValueError`. */
export function givenValues({ type }: Workflow, given: ValueObject): ValueObject {
  const { fields, timezone } = type.source;

  const entries = Object.entries(given).map(([name, value]) => {
    const shape = fields.find((field) => field.name === name)?.shape;
    if (shape?.kind !== 'scalar') {
      const known = fields.map((field) => field.name);
      throw new ValueError(unknownName('variable', name, known));
    }

    try {
      return [name, shape.type === 'json' ? value : convert(value, shape.type, { timezone })];
    } catch (error) {
      throw error instanceof ValueError ? new ValueError(`The variable "${name}": ${error.message}`) : error;
    }
  });
  return Object.fromEntries(entries);
}
