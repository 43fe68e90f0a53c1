import type { Columns, ExitStatus, Formula, Outcome, Reads, SetFormula, Steering } from '../formula/formula.js';
import type { RetryPolicy } from '../util/retry.js';
import type { CallLimits, HttpConnection, PostgresConnection } from './connection-definition.js';
import type { AfterHook, BeforeHook, Script } from './extensions.js';

/** A place in a definition file. Lines and columns count from 1. */
export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export type Action = { readonly kind: 'continue' | 'nextItem' | 'nextRow' } | Jump | EndJob;

interface Jump {
  readonly kind: 'goto';
  /** From 0, within the step's own list. */
  readonly stepIndex: number;
}

interface EndJob {
  readonly kind: 'endJob';
  readonly status: ExitStatus;
}

/** What follows an outcome, with every default filled in. */
export interface OutcomeRule {
  readonly action: Action;
  /** `true` logs in Rowgate's own words. */
  readonly log: boolean | Formula<string>;
  readonly transaction: 'commit' | 'rollback' | 'none';
}

export interface TableName {
  /** Undefined where the search path decides. */
  readonly schema: string | undefined;
  readonly name: string;
  readonly location: Location;
}

export type MatchOperator =
  'eq' | 'ne' | 'lt' | 'lte' | 'gt' | 'gte' | 'like' | 'ignoreCase' | 'in' | 'notIn' | 'isNull' | 'isNotNull';

export interface MatchTerm {
  readonly column: string;
  readonly operator: MatchOperator;
  /** Gives NULL for `isNull` and `isNotNull`, which take no value. */
  readonly formula: Formula;
  readonly location: Location;
}

/** A column, parameter, header or body field, and the formula for its value. */
export interface Named<F = Formula> {
  readonly name: string;
  readonly formula: F;
  readonly location: Location;
}

export interface Setting {
  readonly set: readonly Named<SetFormula>[];
  readonly setFrom: { readonly object: Formula; readonly except: readonly string[] } | undefined;
}

export interface Changing {
  readonly table: TableName;
  readonly match: readonly MatchTerm[];
  readonly onlyIf: Formula<boolean | null> | undefined;
  readonly multiple: boolean;
}

export interface OrderTerm {
  readonly column: string;
  readonly descending: boolean;
  readonly location: Location;
}

/** What the formulas of the whole type read of one step. */
export interface ResultUse {
  /** Some formula reads `$step` or passes it to a step function. */
  readonly read: boolean;
  readonly columns: Columns;
  /** A `forEach` runs over its rows, so `columns` includes what is read of the elements. */
  readonly allRows: boolean;
}

interface StepBase {
  readonly name: string;
  /** The step's place among all the type's steps, depth first, from 0. */
  readonly slot: number;
  readonly description?: string | undefined;
  readonly location: Location;
  readonly when?: Formula<Steering> | undefined;
  readonly outcomes: Readonly<Record<Outcome, OutcomeRule>>;
  readonly retry?: RetryPolicy | undefined;
  readonly before?: BeforeHook | undefined;
  readonly after?: AfterHook | undefined;
  /** The user vouches that the step's SQL, or its table's triggers, touch nothing that another row's steps touch. */
  readonly independent: boolean;
  /** What the step's values (not its `when` or log texts) read, directly or through variables. */
  readonly reads: Reads;
  readonly use: ResultUse;
}

export interface SeekStep extends StepBase {
  readonly kind: 'seek';
  readonly table: TableName;
  readonly match: readonly MatchTerm[];
  readonly orderBy: readonly OrderTerm[];
  readonly limit: number | undefined;
}

/** A seek in another database. It is no `TableStep`, since it takes no part in the transaction. */
export interface RemoteSeekStep extends Omit<SeekStep, 'kind'> {
  readonly kind: 'remoteSeek';
  readonly connection: PostgresConnection;
}

export interface InsertStep extends StepBase, Setting {
  readonly kind: 'insert';
  readonly table: TableName;
}

export interface UpdateStep extends StepBase, Setting, Changing {
  readonly kind: 'update';
}

export interface DeleteStep extends StepBase, Changing {
  readonly kind: 'delete';
}

export interface UpsertStep extends StepBase, Setting, Changing {
  readonly kind: 'upsert';
  readonly setOnInsert: readonly Named<SetFormula>[];
}

export interface SqlStep extends StepBase {
  readonly kind: 'sql';
  /** One statement, with `$1`, `$2`, … in place of each `:name`, in the order of `params`. */
  readonly text: string;
  readonly params: readonly Named[];
  /** The names of the parameters that the statement uses as arrays. A list is JSON to any other. */
  readonly arrays: ReadonlySet<string>;
}

export interface PublishStep extends StepBase {
  readonly kind: 'publish';
  /** The name of the message; for one of Rowgate's own types, the type. */
  readonly type: string;
  readonly destination:
    | { readonly queue: string }
    | { readonly exchange: string; readonly routingKey: string }
    | { readonly connection: string };
  /** For a connection. */
  readonly path: Formula<string> | undefined;
  readonly body: readonly Named[];
  readonly id: Formula | undefined;
  readonly headers: readonly Named[];
}

export interface ScriptStep extends StepBase {
  readonly kind: 'script';
  readonly scriptName: string;
  readonly script: Script;
  readonly params: readonly Named[];
  /** Undefined unless it has `concurrency` or `rate`. */
  readonly limits: CallLimits | undefined;
}

export interface HttpStep extends StepBase {
  readonly kind: 'http';
  readonly connection: HttpConnection;
  readonly method: string;
  /** Gives it percent-encoded. */
  readonly path: Formula<string>;
  readonly query: readonly Named[];
  readonly headers: readonly Named[];
  readonly body: readonly Named[] | undefined;
  /** Its request is the message itself, which a `publish` step has left for the connection. */
  readonly isDelivery: boolean;
}

export interface ForEachStep extends StepBase {
  readonly kind: 'forEach';
  /** Gives a list, or NULL for no elements. For `forEach: $seek`, the rows that it found. */
  readonly list: Formula;
  /** Slots of `Scope.locals`. The index counts from 1. */
  readonly elementSlot: number;
  readonly indexSlot: number;
  readonly steps: readonly Step[];
}

export interface SharedParam extends Named {
  /** Of `Scope.locals`. */
  readonly slot: number;
}

/** Shared steps, built anew for the place that uses them. */
export interface UseStep extends StepBase {
  readonly kind: 'use';
  readonly sharedName: string;
  readonly params: readonly SharedParam[];
  /** The name of each begins with that of this step and a dot. */
  readonly steps: readonly Step[];
  readonly result: readonly Named[];
}

export type ChangeStep = UpdateStep | DeleteStep | UpsertStep;
export type TableStep = SeekStep | InsertStep | ChangeStep;
export type Step = TableStep | RemoteSeekStep | SqlStep | PublishStep | ScriptStep | HttpStep | ForEachStep | UseStep;

export function isTableStep(step: Step): step is TableStep {
  return 'table' in step && step.kind !== 'remoteSeek';
}

/** The key that a definition gives the step's operation. */
export function operationKeyOf({ kind }: Step): Exclude<Step['kind'], 'remoteSeek'> {
  return kind === 'remoteSeek' ? 'seek' : kind;
}

/** The table as it is written, and its connection if it has one. */
export function tableTextOf(step: TableStep | RemoteSeekStep | { kind: 'references'; table: TableName }): string {
  const table = [step.table.schema, step.table.name].filter(Boolean).join('.');
  return step.kind === 'remoteSeek' ? `${table} in ${step.connection.name}` : table;
}

/** The steps of a list and all those within them, by slot. */
export function allStepsOf(steps: readonly Step[]): Step[] {
  return steps.flatMap((step) => ('steps' in step ? [step, ...allStepsOf(step.steps)] : step));
}

export function isCall(step: Step): step is ScriptStep | HttpStep {
  return step.kind === 'script' || step.kind === 'http';
}

/** Defined for a step whose calls may have to wait their turn. */
export function limitsOf(step: Step): CallLimits | undefined {
  if (step.kind === 'http') return step.connection;
  return step.kind === 'script' ? step.limits : undefined;
}

/** Such as `tax GET /rates/{country}`, or `order.accepted to partner`. */
export function callSubject(step: HttpStep | PublishStep): string {
  if (step.kind === 'http')
    return `${step.connection.name} ${step.method} ${step.isDelivery ? '' : step.path.text}`.trim();
  return 'connection' in step.destination ? `${step.type} to ${step.destination.connection}` : step.type;
}

/** The table, statement, type, script or list that a step acts on. */
export function subjectOf(step: Step): string {
  if ('table' in step) return tableTextOf(step);
  if (step.kind === 'use') return step.sharedName;
  if (step.kind === 'sql') return step.text;
  if (step.kind === 'publish' || step.kind === 'http') return callSubject(step);
  return step.kind === 'script' ? step.scriptName : step.list.text;
}

/** What a step does, without its name and its flow control. */
export type StepOperation<Of extends Step = Step> = Of extends Step ? Omit<Of, keyof StepBase> : never;

export function isChange(step: Step): step is ChangeStep {
  return step.kind === 'update' || step.kind === 'delete' || step.kind === 'upsert';
}
