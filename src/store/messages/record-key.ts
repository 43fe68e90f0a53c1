import { hash } from 'node:crypto';
import { cleanText } from '../../values/clean-text.js';

const SEPARATOR = '\u001f';
/** Well within what a btree entry holds. */
const LONGEST_ID = 500;
const PLAIN = /^[ -~]{1,500}$/;

/** The key of a message's record: its id, then whatever else it takes to tell it from others. */
export function keyFor(id: string, scope: string | undefined): string {
  const shown = PLAIN.test(id) ? id : cleanText(id.replaceAll(SEPARATOR, '\ufffd'), LONGEST_ID);
  const key = shown === id ? id : suffixed(shown, hash('sha256', Buffer.from(id, 'utf16le')));
  return scope === undefined ? key : `${key}${SEPARATOR}${scope}`;
}

export function idOf(key: string): string {
  return key.split(SEPARATOR, 1)[0] as string;
}

export function suffixed(key: string, suffix: string): string {
  return `${key}${SEPARATOR}${cleanText(suffix, 100)}`;
}

/** All keys that begin with this id and have a suffix lie strictly between these two. */
export function keyRange(id: string): [string, string] {
  return [`${id}${SEPARATOR}`, `${id} `];
}

/** How the keys of messages with no id begin that are equal in their body and in all that came with it. */
export function unnamedPrefix(bodyHash: string, fingerprint: string): string {
  return `${bodyHash}${SEPARATOR}~${fingerprint}`;
}

/** Holds the keys that Rowgate 0.1 gave to messages with no id and this body. It did not count acknowledgements. */
export function uncountedRange(bodyHash: string): [string, string] {
  return [`${bodyHash}${SEPARATOR}`, `${bodyHash}${SEPARATOR}~`];
}
