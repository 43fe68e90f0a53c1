import { hash } from 'node:crypto';
import { keyText } from '../../checks/checker.js';
import type { MessageType } from '../../definition/message-type.js';
import type { Scope } from '../../formula/formula.js';
import { ValueError } from '../../values/value.js';

const prefixes = new WeakMap<MessageType, string>();

/** Begins every key of the type as it is now defined, so that keys made for another definition can be told. */
export function recycleKeyPrefix(type: MessageType): string {
  let prefix = prefixes.get(type);
  if (prefix === undefined) {
    prefix = hash('sha256', JSON.stringify(type.recycle?.key.map(({ text }) => text) ?? [])).slice(0, 8);
    prefixes.set(type, prefix);
  }
  return prefix;
}

export function hasRecycleKey({ recycle }: MessageType): boolean {
  return recycle !== undefined && recycle.key.length > 0;
}

/** Undefined where the type has no key, or the row no value for it. */
export function recycleKeyOf(type: MessageType, scope: Scope): string | undefined {
  try {
    const text = hasRecycleKey(type) ? keyText(type.recycle?.key ?? [], scope) : undefined;
    return text && recycleKeyPrefix(type) + hash('sha256', text, 'base64url').slice(0, 24);
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}
