import { Conflict, UsageError } from '../../errors/usage-error.js';

/** What a list held, as its `shown` says: all that matched up to a point, with a checksum over them. */
export interface Shown {
  /** For dead letters the latest time of death, in microseconds. For rejected rows the highest id. */
  readonly last: string;
  readonly checksum: bigint;
}

export function readShown(shown: string): Shown {
  const [, last, checksum] = /^(\d{1,17})-(\d{1,30})$/.exec(shown) ?? [];
  if (last === undefined || checksum === undefined) throw new UsageError(`"${shown}" is not the "shown" of a list.`);
  return { last, checksum: BigInt(checksum) };
}

/** An aggregate over an expression that gives 32-bit hashes. A part's checksum can be subtracted from the whole's. */
export function checksumOf(hash: string): string {
  return `coalesce(sum(${hash} + 4294967296), 0)`;
}

/** An aggregate that gives a list's fingerprint. */
export function shownOf(last: string, hash: string): string {
  return `coalesce(${last}, 0) || '-' || ${checksumOf(hash)}`;
}

export function listChanged(outcome = 'Nothing was done.'): Conflict {
  return new Conflict(`The list has changed since it was shown. ${outcome} Look at it again.`);
}
