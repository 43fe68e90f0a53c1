import type { Plan, Turn } from './plan/plan.js';

// A table has a gate and some seats, each an advisory lock. Whoever runs alone holds the gate. The others share it:
// a writer that runs beside others takes one seat, and a reader shares them all.

const GATE = 0x526f7700;
const SEATS = 16;
const TYPE_LOCKS = GATE - 1;

const OWN_SEAT = 1 + Math.floor(Math.random() * SEATS);

export interface Turns {
  /** The calls that take them, in order, until the transaction ends. */
  readonly locks: readonly string[];
  /** It counts on a unique index to notice another batch, and must then run again alone. */
  readonly optimistic: boolean;
}

/** @param contended the type has lately clashed with another transaction, so it runs beside none */
export function turnsOf(plan: Plan, contended: boolean): Turns {
  const locks = plan.turns.flatMap((turn) => locksOf(turn, contended));

  // The user's SQL reaches tables that have no turn. Its type at least stops deadlocking with itself.
  if (contended && plan.runsUserCode)
    locks.unshift(`pg_advisory_xact_lock(${TYPE_LOCKS}, ${numberFor(plan.type.name)})`);
  return { locks, optimistic: !contended && plan.turns.some(({ keyed }) => keyed) };
}

function locksOf({ oid, mode }: Turn, contended: boolean): string[] {
  const table = oid | 0;
  if (mode === 'alone' || (mode === 'beside' && contended)) return [`pg_advisory_xact_lock(${table}, ${GATE})`];

  const gate = `pg_advisory_xact_lock_shared(${table}, ${GATE})`;
  const seats = Array.from({ length: SEATS }, (_, index) => `${table}, ${GATE + 1 + index}`);
  if (mode === 'read') return [gate, ...seats.map((seat) => `pg_advisory_xact_lock_shared(${seat})`)];

  const free = seats.map((seat) => `when pg_try_advisory_xact_lock(${seat}) then null`).join(' ');
  return [gate, `case ${free} else pg_advisory_xact_lock(${table}, ${GATE + OWN_SEAT}) end`];
}

function numberFor(name: string): number {
  return [...name].reduce((hash, character) => (Math.imul(hash, 31) + (character.codePointAt(0) ?? 0)) | 0, 0);
}
