import type { MessageType } from '../definition/message-type.js';
import type { Step } from '../definition/step.js';
import { Recorded } from '../engine/journal.js';
import type { Job } from '../jobs/job.js';
import type { MessageRecord } from '../postgres/store/records.js';
import type { SourceRow } from '../source/source-row.js';
import { stringifyJson } from '../values/json.js';
import { isList } from '../values/kinds.js';
import type { Value } from '../values/value.js';

/**
 * Why an edit could repeat or contradict work that has committed, if it could. That work is known by row number and
 * by place in a list, so whatever it was made from must stay as it is, and where it is.
 */
export function clashWithCommitted(
  type: MessageType,
  record: MessageRecord,
  before: Job,
  after: Job,
): string | undefined {
  let hasCommitted = false;

  for (const old of before.decoded.rows) {
    const edited = after.decoded.rows[old.number - 1];
    const entries = record.journal?.[old.number];
    const isFinished = entries === undefined && old.number <= record.reached;
    const recorded = entries === undefined ? {} : new Recorded(entries).journal.steps;
    if (!isFinished && Object.keys(recorded).length === 0) continue;

    hasCommitted = true;
    if (isFinished && !(edited && isSame(old.data, edited.data))) {
      return `Row ${old.number} has been applied. Leave it as it is, and in its place.`;
    }
    if (!edited) return `Row ${old.number} has committed some of its work, so it cannot be removed.`;

    for (const [place, { name }] of Object.entries(recorded)) {
      const element = Number(/@\/(\d+)[\d/]*#\d+$/.exec(place)?.[1]);
      const changed = changedInput(type, name, element, [old, edited]);
      if (changed) return `Row ${old.number} has committed the work of step ${name}, so ${changed} cannot change.`;
    }
  }

  const isLonger = after.decoded.rows.length > before.decoded.rows.length;
  return hasCommitted && isLonger
    ? 'Some rows have been applied, so none can be added. Publish a new message.'
    : undefined;
}

/** What the step read that the edit changes. A formula is taken to read every field that its text names. */
function changedInput(
  type: MessageType,
  stepName: string,
  element: number,
  [old, edited]: readonly [SourceRow, SourceRow],
): string | undefined {
  const [outer, ...inner] = wayTo(type.steps, stepName);
  const loopedField = outer?.kind === 'forEach' ? outer.list.text.trim() : undefined;
  const isOverField = type.source.fields.some(({ name }) => name === loopedField);

  const steps = isOverField || !outer ? inner : [outer, ...inner];
  const texts = steps.flatMap((step) => [
    ...formulaTexts(step.kind === 'forEach' ? step.list : { ...step, when: undefined, outcomes: undefined }),
    ...[...step.reads.variables].flatMap((slot) => formulaTexts(type.variables[slot])),
  ]);
  const words = new Set(texts.flatMap((text) => text.toLowerCase().match(/[\p{L}\p{N}_$]+/gu) ?? []));
  if (words.has('$message') && words.has('body') && !isSame(old.data, edited.data)) return 'the row';

  for (const [index, { name }] of type.source.fields.entries()) {
    const [was, is] = [old.fields[name], edited.fields[name]];
    const isRead = words.has(name.toLowerCase()) || words.has(`s${index + 1}`);
    if (isRead && !isSame(was, is)) return `"${name}"`;
    if (name === loopedField && !isSame(elementOf(was, element), elementOf(is, element))) {
      return `element ${element} of "${name}"`;
    }
  }
  return undefined;
}

/** The enclosing loops, outermost first, and then the step. */
function wayTo(steps: readonly Step[], name: string): Step[] {
  for (const step of steps) {
    const inner = step.kind === 'forEach' ? wayTo(step.steps, name) : [];
    if (step.name === name || inner.length > 0) return [step, ...inner];
  }
  return [];
}

function formulaTexts(part: unknown): string[] {
  if (typeof part !== 'object' || part === null) return [];
  return 'evaluate' in part && 'text' in part ? [String(part.text)] : Object.values(part).flatMap(formulaTexts);
}

function elementOf(list: Value | undefined, number: number): Value | undefined {
  return list !== undefined && isList(list) ? list[number - 1] : undefined;
}

function isSame(one: Value | undefined, other: Value | undefined): boolean {
  return stringifyJson(one ?? null) === stringifyJson(other ?? null);
}
