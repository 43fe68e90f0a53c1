import { hash } from 'node:crypto';
import type { Check } from '../definition/check.js';
import type { MessageType } from '../definition/message-type.js';
import type { Formula, Scope } from '../formula/formula.js';
import { memoizeByObject } from '../util/memoize.js';
import { toText } from '../values/text.js';
import { unlessValueError } from '../values/value.js';
import type { RowInput } from './row-run.js';
import { RowRun } from './row-run.js';

export function scopeOf(type: MessageType, input: RowInput): Scope {
  return new RowRun({ type, facts: [] }, input);
}

/** Equal values give equal texts. Undefined if one is NULL. Throws `ValueError`. */
export function keyText(formulas: readonly Formula[], scope: Scope): string | undefined {
  const values = formulas.map((formula) => formula.evaluate(scope));
  return values.includes(null) ? undefined : JSON.stringify(values.map((value) => toText(value)));
}

/** Begins every recycle key. It changes with `recycle.key`, which shows that a stored key is out of date. */
export const recycleKeyPrefix = memoizeByObject(({ recycle }: MessageType) =>
  hash('sha256', JSON.stringify(recycle?.key.map(({ text }) => text) ?? [])).slice(0, 8),
);

export function hasRecycleKey({ recycle }: MessageType): boolean {
  return recycle !== undefined && recycle.key.length > 0;
}

/** Undefined where the type has no key, or the row no value for it. */
export function recycleKeyOf(type: MessageType, scope: Scope): string | undefined {
  const text = hasRecycleKey(type) ? unlessValueError(() => keyText(type.recycle?.key ?? [], scope)) : undefined;
  return text && recycleKeyPrefix(type) + hash('sha256', text, 'base64url').slice(0, 24);
}

export function hasUniqueCheck({ checks }: MessageType): boolean {
  return checks.some(({ kind }) => kind === 'unique');
}

/** A key with a NULL in it, or whose formula fails, equals no other. */
export function uniqueKeysOf(type: MessageType, input: RowInput): { check: Check; text: string }[] {
  const scope = scopeOf(type, input);
  return type.checks.flatMap((check) => {
    const text = check.kind === 'unique' ? unlessValueError(() => keyText(check.values, scope)) : undefined;
    return text === undefined ? [] : { check, text: `${check.name} ${text}` };
  });
}
