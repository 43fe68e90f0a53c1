import type { Plan, TableLock } from '../plan/plan.js';

// A table has a main advisory lock and some slots. An exclusive transaction holds the main lock. The others share it:
// one that appends also takes one slot, and a reader shares all the slots.
const MAIN = 0x526f7700;
const SLOTS = 16;
const TYPE_LOCKS = MAIN - 1;

const OWN_SLOT = 1 + Math.floor(Math.random() * SLOTS);

export function isOptimistic(plan: Plan, contended: boolean): boolean {
  return !contended && plan.locks.some(({ keyed }) => keyed);
}

/**
 * The calls that take a plan's locks, in order.
 * @param contended the type has lately clashed with another transaction, so it runs beside none
 */
export function lockCalls(plan: Plan, contended: boolean, until: 'transaction' | 'session'): string[] {
  const lock = until === 'session' ? 'advisory_lock' : 'advisory_xact_lock';
  const calls = plan.locks.flatMap((table) => callsFor(table, contended, lock));

  // Code that Rowgate cannot read reaches tables that it has not locked. Its type at least stops deadlocking with itself.
  if (contended && plan.runsUserSql) calls.unshift(`pg_${lock}(${TYPE_LOCKS}, ${numberFor(plan.type.name)})`);
  return calls;
}

function callsFor({ oid, mode }: TableLock, contended: boolean, lock: string): string[] {
  const table = oid | 0;
  if (mode === 'exclusive' || (mode === 'append' && contended)) return [`pg_${lock}(${table}, ${MAIN})`];

  const main = `pg_${lock}_shared(${table}, ${MAIN})`;
  const slots = Array.from({ length: SLOTS }, (_, index) => `${table}, ${MAIN + 1 + index}`);
  if (mode === 'read') return [main, ...slots.map((slot) => `pg_${lock}_shared(${slot})`)];

  const free = slots.map((slot) => `when pg_try_${lock}(${slot}) then null`).join(' ');
  return [main, `case ${free} else pg_${lock}(${table}, ${MAIN + OWN_SLOT}) end`];
}

function numberFor(name: string): number {
  return [...name].reduce((hash, character) => (Math.imul(hash, 31) + (character.codePointAt(0) ?? 0)) | 0, 0);
}
