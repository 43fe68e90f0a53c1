import type { Action, MatchTerm, Step } from '../../definition/step.js';
import { assignedNames, toObject } from '../../engine/assignments.js';
import { type Flow, NOTHING, type Request } from '../../engine/requests.js';
import type { RowRun, StepVisit, Watcher } from '../../engine/row-run.js';
import type { Value, ValueObject } from '../../values/value.js';

export type ValueRole = 'match' | 'set' | 'insert' | 'params' | 'request' | 'query' | 'headers' | 'body';

/** A row's visit to a step. */
export interface Visit {
  readonly step: Step;
  readonly iteration: string;
  readonly values: Partial<Record<ValueRole, ValueObject>>;
  /** Undefined where the step had no outcome of its own: its `when` steered, or a step within it left the loop. */
  taken?: StepVisit | undefined;
  action?: Action;
}

/** Notes what each step of each row asked of the database, and where the row went next. */
export class StepWatcher implements Watcher {
  private readonly visits = new Map<RowRun, Visit[]>();
  private current: Visit | undefined;

  visitsOf(row: RowRun): readonly Visit[] {
    return this.visits.get(row) ?? [];
  }

  *step(row: RowRun, step: Step, flow: Flow<Action>): Flow<Action> {
    const visit: Visit = { step, iteration: row.iteration, values: {} };
    const trailBefore = row.trail.length;
    if (!this.visits.get(row)?.push(visit)) this.visits.set(row, [visit]);
    this.current = visit;

    let next = flow.next(NOTHING);
    while (!next.done) {
      if ('step' in next.value && next.value.step === step) note(visit.values, next.value);
      next = yield* passOn(next.value, flow);
    }

    const last = row.trail.at(-1);
    if (row.trail.length > trailBefore && last?.step === step) visit.taken = last;
    visit.action = next.value;
    return next.value;
  }

  lookup(terms: readonly MatchTerm[], values: readonly Value[]): void {
    this.sends({ match: matchValues(terms, values) });
  }

  sends(values: Visit['values']): void {
    if (this.current) Object.assign(this.current.values, values);
  }
}

/** Hands a request to the driver, and its reply or its error back to the flow. */
function* passOn(request: Request, flow: Flow<Action>): Flow<IteratorResult<Request, Action>> {
  let reply = NOTHING;
  try {
    reply = yield request;
  } catch (error) {
    return flow.throw(error);
  }
  return flow.next(reply);
}

function note(values: Visit['values'], request: Request): void {
  if ('match' in request) values.match = matchValues(request.step.match, request.match);

  if (request.kind === 'changeMatches') values.set = toObject(request.assignment);
  if (request.kind === 'changeFound' && request.changes[0]) values.set = toObject(request.changes[0].assignment);
  if (request.kind === 'sql') {
    values.params = toObject({ columns: assignedNames(request.step.params), values: request.params });
  }
  if (request.kind === 'insert') {
    // An upsert that inserts has updated nothing.
    delete values.set;
    values.insert = toObject(request.assignment);
  }
}

function matchValues(terms: readonly MatchTerm[], values: readonly Value[]): ValueObject {
  const columns = terms.map(({ column, operator }) => (operator === 'eq' ? column : `${column} ${operator}`));
  return toObject({ columns, values });
}
