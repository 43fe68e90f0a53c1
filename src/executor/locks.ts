import { hash } from 'node:crypto';
import type { Plan, TableLock } from '../plan/plan.js';

// Transactions share a table in groups: those that lock keys of one kind, or those that only append. Readers go with any
// group that only reads, and with writers whose kind of key they lock too. Each lock is an advisory one on the table's
// oid and a number. Those of keys are negative.

/** Shared by all who use the table. Whoever holds it exclusively has the table to itself, as in release 0.1.0. */
const USERS = 0x526f7700;
/** Held, by the session, only while a transaction looks at who is there and joins them. Those who wait queue here. */
const ENTRANCE = USERS - 2;
const WRITERS = USERS - 3;
/** Held by each reader that has joined users of another kind. While nobody has it, all users are of one kind. */
const MIXED = USERS - 4;

/** `keys` locks keys wherever the plan can tell them. `exclusive` is the only way to keep out a worker of release 0.1.0. */
export type LockScope = 'keys' | 'tables' | 'exclusive';

/** The calls that take a plan's locks on tables, in order, until the transaction ends. */
export function lockCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('xact_lock', USERS)] : [...table.waiting(), ...table.joining()];
  });
}

/** Waits for the same locks, and keeps others out until the session's locks are released, so that `lockCalls` will not wait. */
export function reservingCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('lock', USERS)] : [...table.waiting(), table.call('lock_shared', USERS)];
  });
}

class TableCalls {
  readonly isExclusive: boolean;
  /** The lock that all of one kind share. Undefined for a reader of the whole table. */
  private readonly kind: number | undefined;

  constructor(
    private readonly lock: TableLock,
    scope: LockScope,
  ) {
    const space = lock.mode === 'append' ? 'append' : scope === 'keys' ? lock.keys?.space : undefined;
    this.kind = space === undefined ? undefined : hash('sha1', space, 'buffer').readUInt32BE() >>> 2;
    this.isExclusive = scope === 'exclusive' || (lock.mode === 'write' && space === undefined);
  }

  call(verb: string, number: number): string {
    return `pg_advisory_${verb}(${this.lock.oid | 0}, ${number})`;
  }

  waiting(): string[] {
    const awaited = this.lock.mode === 'read' ? WRITERS : USERS;
    const awaiting = `${this.call('lock', awaited)} is not null and ${this.call('unlock', awaited)}`;
    return [
      this.call('lock', ENTRANCE),
      `case when ${this.isFree(awaited)} then true when ${this.isOfOwnKind()} then true else ${awaiting} end`,
    ];
  }

  joining(): string[] {
    const share = (number: number) => this.call('xact_lock_shared', number);
    const mixing = `case when ${this.isFree(USERS)} then null when ${this.isOfOwnKind()} then null else ${share(MIXED)} end`;

    return [
      this.lock.mode !== 'read' ? share(WRITERS) : this.kind === undefined ? share(MIXED) : mixing,
      share(USERS),
      ...(this.kind === undefined ? [] : [share(this.kind)]),
      this.call('unlock', ENTRANCE),
    ];
  }

  private isOfOwnKind(): string {
    return this.kind === undefined ? 'false' : `(not ${this.isFree(this.kind)} and ${this.isFree(MIXED)})`;
  }

  private isFree(number: number): string {
    return `(pg_try_advisory_lock(${this.lock.oid | 0}, ${number}) and ${this.call('unlock', number)})`;
  }
}
