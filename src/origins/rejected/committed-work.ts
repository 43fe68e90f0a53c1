import type { MessageType } from '../../definition/message-type.js';
import type { Step } from '../../definition/step.js';
import { RowJournal } from '../../engine/journal.js';
import type { Formula, Input, Reads, Scope } from '../../formula/formula.js';
import { mergeReads } from '../../formula/reads.js';
import { rowsPathOf } from '../../source/paths.js';
import type { SourceRow } from '../../source/source-row.js';
import { messageFrom } from '../../store/messages/envelope.js';
import type { MessageRecord } from '../../store/messages/records.js';
import { stringifyJson } from '../../values/json/json.js';
import { fieldOf } from '../../values/json/loose-keys.js';
import { isList, isObject, type Value, ValueError, type ValueObject } from '../../values/value.js';
import type { Job } from '../messages/job.js';
import { ReceivedInfo } from '../messages/message-info.js';

/** A row as it was or as it would be, with the element and the index of each loop that is being looked into. */
interface RowScope extends Scope {
  readonly locals: Value[];
  readonly data: Value;
  /** What has been compared and is the same: in this row, and in the body that all rows share. */
  readonly unchanged: { readonly row: Set<Input>; readonly body: Set<Input> };
}

/** Before the change, and after it. */
type Pair = readonly [RowScope, RowScope];

const BODY = '$message.body';

/** What a script or a hook is handed. */
const WHOLE: readonly Input[] = [
  { path: '', evaluate: (scope) => (scope as RowScope).data },
  { path: BODY, evaluate: ({ message }) => message.body },
];

/** Stands for an element that its list lacks. */
const NO_ELEMENT = '\u0000';

/**
 * Why the edit of a dead letter could repeat or contradict work that has committed, if it could. That work is known by
 * row number and by place in a list, so whatever it was made from must stay as it is, and where it is.
 */
export function clashWithCommitted(
  type: MessageType,
  record: MessageRecord,
  before: Job,
  after: Job,
): string | undefined {
  // A row that has kept a copy of the whole body does not keep the other rows from being edited.
  const partsRead = inputsOf(type).filter(({ path }) => path !== BODY);
  const inBody = new Set<Input>();
  let hasCommitted = false;

  for (const old of before.decoded.rows) {
    const entries = record.journal?.[old.number];
    const isFinished = entries === undefined && old.number <= record.reached;
    if (!isFinished && recordedSteps(entries).length === 0) continue;

    hasCommitted = true;
    const edited = after.decoded.rows[old.number - 1];
    if (isFinished && !(edited && isSameValue(old.data, edited.data))) {
      return `Row ${old.number} has been applied. Leave it as it is, and in its place.`;
    }
    if (!edited) return `Row ${old.number} has committed some of its work, so it cannot be removed.`;

    const pair = [scopeOf(type, old, before.decoded.body, inBody), scopeOf(type, edited, after.decoded.body)] as const;
    const changed = isFinished && changedInput(partsRead, pair);
    if (changed) return `Row ${old.number} has been applied, so ${changed} cannot change.`;

    const clash = clashInRow(type, entries, pair);
    if (clash) return clash;
  }

  const isLonger = after.decoded.rows.length > before.decoded.rows.length;
  return hasCommitted && isLonger
    ? 'Some rows have been applied, so none can be added. Publish a new message.'
    : undefined;
}

/** The same for the mend of a rejected row. Each form of the row is given a body that holds it at its path. */
export function clashOfMend(
  type: MessageType,
  { journal, hasBody }: { readonly journal: string | null; readonly hasBody: boolean },
  old: SourceRow,
  mended: SourceRow,
): string | undefined {
  if (journal === null && !hasBody) return undefined;

  const bodyOf = ({ data }: SourceRow) =>
    rowsPathOf(type.source).reduceRight<Value>((inner, name) => ({ [name]: inner }), data);
  const pair = [scopeOf(type, old, bodyOf(old)), scopeOf(type, mended, bodyOf(mended))] as const;

  const ofBody = hasBody ? inputsOf(type).filter((input) => input.path.startsWith(BODY)) : [];
  const ignored = changedInput(ofBody, pair);
  return (
    clashInRow(type, journal ?? undefined, pair) ??
    (ignored && `A step reads ${ignored}, which a mend does not change. Edit the dead letter instead.`)
  );
}

/** Whether a step may read a key that no field declares: in user code, or through `$message.body`. */
export function readsBeyondFields(type: MessageType): boolean {
  const hasCode = type.allSteps.some((step) => step.kind === 'script' || step.before || step.after);
  return hasCode || inputsOf(type).some(({ path }) => path.startsWith(BODY));
}

function inputsOf({ allSteps }: MessageType): Input[] {
  return [...mergeReads(allSteps.map(readsOf)).inputs];
}

function clashInRow(type: MessageType, entries: string | undefined, pair: Pair): string | undefined {
  for (const [place, { name }] of recordedSteps(entries)) {
    const elements = /@([\d/]*)#\d+$/.exec(place)?.[1]?.split('/').slice(1).map(Number) ?? [];
    const changed = changedForStep(type, wayTo(type.steps, name), elements, pair);
    if (changed) return `Row ${pair[0].rowNumber} has committed the work of step ${name}, so ${changed} cannot change.`;
  }
  return undefined;
}

function recordedSteps(entries: string | undefined) {
  return entries === undefined ? [] : Object.entries(new RowJournal(entries).journal.steps);
}

/**
 * What one recorded run of a step read that the change alters.
 * @param elements the number of its element in each enclosing loop
 */
function changedForStep(type: MessageType, way: Step[], elements: number[], pair: Pair): string | undefined {
  const step = way.at(-1);
  // User code is handed the whole row and body. Of a step that has left the definition, nothing is known.
  if (!step || step.kind === 'script' || step.before || step.after) return changedInput(WHOLE, pair);

  const around = way.slice(0, -1);
  const loops = around.filter((each) => each.kind === 'forEach');
  // A loop is not recorded, though a step may read its count.
  const counted = type.allSteps.filter(({ kind, slot }) => kind === 'forEach' && step.reads.steps.has(slot));
  const parts = [readsOf(step), ...around.flatMap(({ when }) => when?.reads ?? []), ...counted.map(readsOf)];
  const unknown = new Set<number>();

  for (const [depth, { list, elementSlot, indexSlot }] of loops.entries()) {
    const number = elements[depth] ?? 0;
    const isKnown = dependsOnRowAlone(list, unknown);
    // The list cannot be made again, so all that it was made from must stay.
    if (!isKnown) parts.push(list.reads);
    if (!isKnown) unknown.add(elementSlot);

    for (const scope of pair) {
      const items = isKnown ? attempt(list.evaluate, scope) : null;
      scope.locals[elementSlot] = isList(items) && number <= items.length ? (items[number - 1] ?? null) : NO_ELEMENT;
      scope.locals[indexSlot] = number;
    }
  }

  const reads = mergeReads(parts);
  for (const [depth, { list, elementSlot }] of loops.entries()) {
    const columns = reads.locals.get(elementSlot) ?? [];
    const partsRead = ({ locals: { [elementSlot]: element = null } }: RowScope): Value =>
      columns === 'all' || !isObject(element) ? element : [...columns].map((key) => presentValue(element, key));

    if (differs(pair, partsRead)) return `element ${elements[depth]} of "${list.text.trim()}"`;
  }
  return changedInput(reads.inputs, pair);
}

function presentValue(object: ValueObject, key: string): Value {
  const value = fieldOf(object, key);
  return value === undefined ? [] : [value];
}

function changedInput(inputs: Iterable<Input>, pair: Pair): string | undefined {
  for (const input of inputs) {
    const { path, evaluate, isPresent = () => true } = input;
    const unchanged = pair[0].unchanged[path.startsWith(BODY) ? 'body' : 'row'];
    if (unchanged.has(input)) continue;

    if (differs(pair, evaluate) || differs(pair, isPresent)) return path ? `"${path}"` : 'the row';
    unchanged.add(input);
  }
  return undefined;
}

/** A step's `when` counts: with another answer, its work would not have been done. */
function readsOf({ reads, when }: Step): Reads {
  return when ? mergeReads(reads, when.reads) : reads;
}

/** @param unknown the slots of elements that are not at hand */
function dependsOnRowAlone({ reads }: Formula, unknown: ReadonlySet<number>): boolean {
  return !reads.volatile && reads.steps.size === 0 && ![...reads.locals.keys()].some((slot) => unknown.has(slot));
}

/** The enclosing steps, outermost first, and then the step. */
function wayTo(steps: readonly Step[], name: string): Step[] {
  for (const step of steps) {
    const inner = 'steps' in step ? wayTo(step.steps, name) : [];
    if (step.name === name || inner.length > 0) return [step, ...inner];
  }
  return [];
}

function scopeOf(
  type: MessageType,
  { fields, number, data }: SourceRow,
  body: Value,
  inBody = new Set<Input>(),
): RowScope {
  const message = new ReceivedInfo(type.name, messageFrom(null, Buffer.alloc(0)), null, 1, { body });
  const variables = new Map<number, Value>();

  const scope: RowScope = {
    ...{ fields, rowNumber: number, data, message, target: null, locals: [], steps: [] },
    unchanged: { row: new Set(), body: inBody },
    variable(slot) {
      if (!variables.has(slot)) variables.set(slot, type.variables[slot]?.formula.evaluate(scope) ?? null);
      return variables.get(slot) ?? null;
    },
  };
  return scope;
}

function differs([old, edited]: Pair, read: (scope: RowScope) => Value): boolean {
  return !isSameValue(attempt(read, old), attempt(read, edited));
}

function attempt(read: (scope: RowScope) => Value, scope: RowScope): Value {
  try {
    return read(scope);
  } catch (error) {
    if (error instanceof ValueError) return error.message;
    throw error;
  }
}

/** The order of keys does not count, since Postgres keeps none. */
export function isSameValue(one: Value, other: Value): boolean {
  if (!(isList(one) && isList(other)) && !(isObject(one) && isObject(other))) {
    return stringifyJson(one) === stringifyJson(other);
  }

  const others = new Map<string, Value>(Object.entries(other));
  const entries: [string, Value][] = Object.entries(one);
  return (
    entries.length === others.size &&
    entries.every(([key, value]) => others.has(key) && isSameValue(value, others.get(key) ?? null))
  );
}
