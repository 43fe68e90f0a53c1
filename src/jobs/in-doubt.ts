import type { Queryable } from '../postgres/connection.js';
import { lockByName } from '../postgres/named-lock.js';
import type { Records } from '../postgres/store/records.js';
import type { Job } from './job.js';
import { keyRange } from './record-key.js';

export const IN_DOUBT =
  'This message has no id and was delivered again after a crash, and an equal body has been applied or is under way. ' +
  'It may be the same message: replay it if it is not, and discard it if it is.';

/** What is known of jobs with no id, which a record cannot tell from another delivery of themselves. */
export interface Doubts {
  /** Redelivered, and perhaps applied already. */
  readonly inDoubt: ReadonlySet<Job>;
  /** Their broker has taken them back, so they are left to whoever gets them next. */
  readonly lost: ReadonlySet<Job>;
}

const NONE: Doubts = { inDoubt: new Set(), lost: new Set() };

/** Call it after the claim, in the same transaction. */
export async function doubtsAbout(transaction: Queryable, records: Records, jobs: readonly Job[]): Promise<Doubts> {
  const nameless = jobs.filter(({ id, storedVersion }) => id === null && storedVersion === undefined);
  if (nameless.length === 0) return NONE;

  // The worker that lost a message may still be running it. Its commit must be seen, or must not come.
  const suspects = nameless.filter(({ idFrom, incoming }) => idFrom === 'nowhere' && incoming.redelivered);
  await lockByName(transaction, `nameless ${records.name}`, suspects.length > 0 ? 'alone' : 'shared');

  const lost = new Set(nameless.filter(({ idFrom, incoming }) => idFrom === 'nowhere' && incoming.isLost));
  if (suspects.length === 0) return { ...NONE, lost };

  const ranges = suspects.map(({ bodyHash }) => keyRange(bodyHash));
  const own = jobs.map(({ key }) => key);
  const applied = new Set(await records.applied(transaction, ranges, own));
  return { inDoubt: new Set(suspects.filter(({ bodyHash }) => applied.has(keyRange(bodyHash)[0]))), lost };
}
