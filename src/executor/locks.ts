import { hash } from 'node:crypto';
import type { Plan, TableLock } from '../plan/plan.js';

// A key space is the set of columns by which a type finds a table's rows. Locks on keys keep two transactions apart only
// if both use the same key space, so the locks here let just one group use a table at a time: transactions with one key
// space, or those that only append. Readers may join other readers, and writers of their own key space.
//
// Each is an advisory lock on the table's oid and a positive number. Locks on keys have negative ones (lock-keys.ts).

/** Shared by all who use the table. Whoever holds it exclusively has the table to itself, as in release 0.1.0. */
const TABLE = 0x526f7700;
/** A session lock, held only while a transaction checks the table's other locks and takes its own. Waiters queue on it. */
const MUTEX = TABLE - 2;
const WRITERS = TABLE - 3;
/** Held by each reader of the whole table. */
const SCANNERS = TABLE - 4;
/** Held by each who only appends. */
const APPENDERS = TABLE - 5;
/**
 * Others can only probe locks whose numbers they know, so a key space is shown by holding five from this short list,
 * chosen by its hash. Two key spaces get the same five once in 24 million.
 */
const GROUP_LOCKS = Array.from({ length: 80 }, (_, number) => number);
const LOCKS_PER_GROUP = 5;

/** `keys` locks keys wherever the plan can tell them. `exclusive` is the only way to keep out a worker of release 0.1.0. */
export type LockScope = 'keys' | 'tables' | 'exclusive';

/** The calls that take a plan's locks on tables, in order, until the transaction ends. */
export function lockCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('xact_lock', TABLE)] : [...table.waitCalls(), ...table.joinCalls()];
  });
}

/** Waits for the same locks, and keeps others out until the session's locks are released, so that `lockCalls` will not wait. */
export function reservingCalls({ locks }: Plan, scope: LockScope): string[] {
  return locks.flatMap((lock) => {
    const table = new TableCalls(lock, scope);
    return table.isExclusive ? [table.call('lock', TABLE)] : [...table.waitCalls(), table.call('lock_shared', TABLE)];
  });
}

class TableCalls {
  readonly isExclusive: boolean;
  /** The locks that show which group the transaction belongs to. */
  private readonly group: readonly number[];

  constructor(
    private readonly lock: TableLock,
    scope: LockScope,
  ) {
    const space = scope === 'keys' ? lock.keys?.space : undefined;
    this.group = lock.mode === 'append' ? [APPENDERS] : space === undefined ? [SCANNERS] : groupLocksOf(space);
    this.isExclusive = scope === 'exclusive' || (lock.mode === 'write' && space === undefined);
  }

  call(verb: string, number: number | string): string {
    return `pg_advisory_${verb}(${this.lock.oid | 0}, ${number})`;
  }

  /** Takes the mutex, and waits until no other group uses the table. */
  waitCalls(): string[] {
    const awaited = this.lock.mode === 'read' ? WRITERS : TABLE;
    const awaiting = `${this.call('lock', awaited)} is not null and ${this.call('unlock', awaited)}`;
    return [
      this.call('lock', MUTEX),
      `case when ${this.isFree(awaited)} then true when ${this.hasNoOtherGroup()} then true else ${awaiting} end`,
    ];
  }

  /** Takes the group's locks, and releases the mutex. */
  joinCalls(): string[] {
    const share = (number: number) => this.call('xact_lock_shared', number);

    return [
      ...(this.lock.mode === 'read' ? [] : [share(WRITERS)]),
      share(TABLE),
      ...this.group.map(share),
      this.call('unlock', MUTEX),
    ];
  }

  /**
   * True if no transaction of another group uses the table. Finding this group's locks held would not show that, since
   * Postgres releases a transaction's locks one by one, and their holder may already have let another group in.
   */
  private hasNoOtherGroup(): string {
    if (this.group.includes(SCANNERS)) return 'false';

    const others = [SCANNERS, APPENDERS, ...GROUP_LOCKS].filter((number) => !this.group.includes(number));
    // As a subquery it costs nothing until it is needed. Postgres would set up each call of a list for every transaction.
    return `not exists (select from unnest('{${others}}'::int[]) other where not ${this.isFree('other')})`;
  }

  private isFree(number: number | string): string {
    return `(pg_try_advisory_lock(${this.lock.oid | 0}, ${number}) and ${this.call('unlock', number)})`;
  }
}

function groupLocksOf(space: string): number[] {
  const drawn = new Set(hash('sha512', space, 'buffer').map((byte) => byte % GROUP_LOCKS.length));
  return [...drawn].slice(0, LOCKS_PER_GROUP);
}
