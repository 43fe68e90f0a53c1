import { violating } from '../../checks/flow-checks.js';
import { violationOf } from '../../checks/summary.js';
import type { MessageType } from '../../definition/message-type.js';
import { RowJournal } from '../../engine/journal.js';
import {
  hasRecycleKey,
  hasUniqueCheck,
  recycleKeyOf,
  recycleKeyPrefix,
  scopeOf,
  uniqueKeysOf,
} from '../../engine/row-keys.js';
import type { RowInput } from '../../engine/row-run.js';
import type { MessageInfo } from '../../formula/formula.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { typeRow } from '../../source/type-row.js';
import { findLoadedKeys } from '../../store/loaded-keys.js';
import { messageFrom } from '../../store/messages/envelope.js';
import { type Rejection, Rejections } from '../../store/rejections/rejections.js';
import { parseJson } from '../../values/json/json.js';
import { ReceivedInfo } from '../messages/message-info.js';
import { clashOfMend } from './committed-work.js';

/** What `$message` reads in a job with no broker. Its name is that of its source. */
export function loadInfo(type: MessageType, id: string | null, name?: string, attempt = 1): MessageInfo {
  return new ReceivedInfo(type.name, messageFrom({ name: name ?? null }, Buffer.alloc(0)), id, attempt, { body: null });
}

export function inputOf(type: MessageType, rejection: Rejection, message: MessageInfo): RowInput {
  const { data, number, line, sourceKey, edited } = rejection;
  const source = typeRow(type.source, parseJson(data), number, line ?? undefined);
  return { source, message, sourceKey: sourceKey ?? undefined, edited };
}

/** Keeps a row from repeating what it has committed. If the definition no longer allows that, it does not run. */
export function withJournal(type: MessageType, input: RowInput, entries: string | null | undefined): RowInput {
  if (!entries) return input;

  const recorded = new RowJournal(entries);
  const misfit = recorded.misfit(type);
  if (!misfit) return { ...input, recorded };
  return { ...input, recorded, violations: [{ message: `The row committed some work and cannot go on: ${misfit}.` }] };
}

/**
 * Goes on with a rejected row that has been read from its table again. If a value that it has committed has changed
 * there, it is rejected again as it was kept, so that its journal still matches it.
 */
export function resumeFromTable(
  type: MessageType,
  kept: RowInput,
  current: RowInput,
  journal: string | null,
): RowInput {
  const clash = clashOfMend(type, { journal, hasBody: false }, kept.source, current.source);
  return clash ? violating(withJournal(type, kept, journal), { message: clash }) : withJournal(type, current, journal);
}

/** Gives a key to the rows that were edited, or rejected before the type had the `recycle.key` that it has now. */
export async function refreshRecycleKeys(db: Database, type: MessageType): Promise<void> {
  if (!hasRecycleKey(type)) return;

  const prefix = recycleKeyPrefix(type);
  const message = loadInfo(type, null);
  const rejections = new Rejections(db, type.name);

  for (let after: string | undefined = '0'; after !== undefined; ) {
    const page: Rejection[] = await rejections.withoutRecycleKey(prefix, after);
    const keys = page.map((row) => recycleKeyOf(type, scopeOf(type, inputOf(type, row, message))) ?? prefix);
    if (page.length > 0) await rejections.setRecycleKeys(page, keys);
    after = page.at(-1)?.id;
  }
}

/** Gives the rows back, each with a violation if it shares a `unique` key with a row of its job that has loaded. */
export async function checkAgainstLoaded(
  db: Queryable,
  type: MessageType,
  jobs: readonly (readonly [key: string, inputs: readonly RowInput[]])[],
): Promise<RowInput[][]> {
  const checked = jobs.map(([, inputs]) => [...inputs]);
  if (!hasUniqueCheck(type)) return checked;

  const asked = jobs.flatMap(([key, inputs], job) =>
    inputs.flatMap((input, row) => uniqueKeysOf(type, input).map((found) => ({ ...found, key, job, row }))),
  );
  for (const place of await findLoadedKeys(db, type.name, asked)) {
    const { job, row, check } = asked[place] as (typeof asked)[number];
    const inputs = checked[job] as RowInput[];
    const input = inputs[row] as RowInput;
    inputs[row] = violating(input, violationOf(check, scopeOf(type, input)));
  }
  return checked;
}
