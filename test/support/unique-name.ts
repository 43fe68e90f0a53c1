import { randomBytes } from 'node:crypto';

/** A name for a database or a queue that no other test uses, even on a shared server. */
export function uniqueName(prefix = 'rowgate_test'): string {
  return `${prefix}_${randomBytes(6).toString('hex')}`;
}
