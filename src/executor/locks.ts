import { hash } from 'node:crypto';
import type { Plan, TableLock } from '../plan/plan.js';

// Transactions share a table in groups: those that lock keys of one kind, or those that only append. Readers go with any
// group that only reads, and with writers whose kind of key they lock too. Each lock is an advisory one on the table's
// oid and a positive number. The negative numbers are for the locks on keys (lock-keys.ts).

/** Shared by all who use the table. Whoever holds it exclusively has the table to itself, as in release 0.1.0. */
const TABLE = 0x526f7700;
/** A session lock, held only while a transaction checks the table's other locks and takes its own. Waiters queue on it. */
const MUTEX = TABLE - 2;
const WRITERS = TABLE - 3;
/** Held by each reader of the whole table. */
const SCANNERS = TABLE - 4;
/** Held by each who only appends. */
const APPENDERS = TABLE - 5;
/** Those who lock one kind of key share five of these, chosen by a hash. That tells 24 million kinds apart. */
const KIND_LOCKS = Array.from({ length: 80 }, (_, number) => number);
const LOCKS_PER_KIND = 5;

/** `keys` locks keys wherever the plan can tell them. `exclusive` is the only way to keep out a worker of release 0.1.0. */
export type LockScope = 'keys' | 'tables' | 'exclusive';

/** The calls that take a plan's locks on tables, in order, until the transaction ends. */
export function lockCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('xact_lock', TABLE)] : [...table.waiting(), ...table.joining()];
  });
}

/** Waits for the same locks, and keeps others out until the session's locks are released, so that `lockCalls` will not wait. */
export function reservingCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('lock', TABLE)] : [...table.waiting(), table.call('lock_shared', TABLE)];
  });
}

class TableCalls {
  readonly isExclusive: boolean;
  /** The locks that show what kind of user it is. */
  private readonly kind: readonly number[];

  constructor(
    private readonly lock: TableLock,
    scope: LockScope,
  ) {
    const space = scope === 'keys' ? lock.keys?.space : undefined;
    this.kind = lock.mode === 'append' ? [APPENDERS] : space === undefined ? [SCANNERS] : kindLocksOf(space);
    this.isExclusive = scope === 'exclusive' || (lock.mode === 'write' && space === undefined);
  }

  call(verb: string, number: number | string): string {
    return `pg_advisory_${verb}(${this.lock.oid | 0}, ${number})`;
  }

  waiting(): string[] {
    const awaited = this.lock.mode === 'read' ? WRITERS : TABLE;
    const awaiting = `${this.call('lock', awaited)} is not null and ${this.call('unlock', awaited)}`;
    return [
      this.call('lock', MUTEX),
      `case when ${this.isFree(awaited)} then true when ${this.isOfOwnKind()} then true else ${awaiting} end`,
    ];
  }

  joining(): string[] {
    const share = (number: number) => this.call('xact_lock_shared', number);

    return [
      ...(this.lock.mode === 'read' ? [] : [share(WRITERS)]),
      share(TABLE),
      ...this.kind.map(share),
      this.call('unlock', MUTEX),
    ];
  }

  /**
   * True if no transaction of another kind uses the table. Finding this kind's locks held would not show that, since
   * Postgres releases a transaction's locks one by one, and their holder may already have let another kind in.
   */
  private isOfOwnKind(): string {
    if (this.kind.includes(SCANNERS)) return 'false';

    const others = [SCANNERS, APPENDERS, ...KIND_LOCKS].filter((number) => !this.kind.includes(number));
    // As a subquery it costs nothing until it is needed. Postgres would set up each call of a list for every transaction.
    return `not exists (select from unnest('{${others}}'::int[]) other where not ${this.isFree('other')})`;
  }

  private isFree(number: number | string): string {
    return `(pg_try_advisory_lock(${this.lock.oid | 0}, ${number}) and ${this.call('unlock', number)})`;
  }
}

function kindLocksOf(space: string): number[] {
  const drawn = new Set(hash('sha512', space, 'buffer').map((byte) => byte % KIND_LOCKS.length));
  return [...drawn].slice(0, LOCKS_PER_KIND);
}
