import { hash } from 'node:crypto';

/** A record's tracked values, as its columns `tracked_names` and `tracked_values` hold them: two lists of one length. */
export interface Tracked {
  readonly names: string;
  readonly values: string;
}

export const TRACKED_SEPARATOR = '\u001f';
/** Begins the hash that stands for a value. No value that is kept as it is has a control character. */
const HASHED = '\u0001';
/** Well within what an index entry holds. */
const KEPT_AS_IT_IS = /^[^\p{Cc}\p{Cs}]{1,200}$/u;

/** The expression that the index of tracked values is on. */
export const TRACKED_VALUES = 'string_to_array(tracked_values, chr(31))';

export function storedForm(value: string): string {
  return KEPT_AS_IT_IS.test(value) ? value : hashedForm(value);
}

/** It is the same in any letter case, since a purge must find the value in any. */
export function hashedForm(value: string): string {
  return HASHED + hash('sha256', `tracked ${value.trim().toLowerCase()}`, 'base64url').slice(0, 22);
}

export function isHashed(stored: string): boolean {
  return stored.startsWith(HASHED);
}
