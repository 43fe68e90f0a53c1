import type { MessageType } from '../definition/message-type.js';
import type { TableAccess } from '../target/effects/effects.js';
import { groupBy } from '../util/group-by.js';
import type { Catalog } from './catalog.js';
import type { TableLock } from './plan.js';
import { isOwn, isWrite, matchesOneAtMost, mayAlter, type TableUse } from './table-use.js';

/** The lock that a transaction takes on each table that it may reach, in the order that every worker takes them. */
export function tableLocks(type: MessageType, catalog: Catalog, uses: readonly TableUse[]): TableLock[] {
  const accesses = [...catalog.effects, ...catalog.checkEffects].flatMap((effects) => effects?.accesses ?? []);
  // Postgres guards a foreign key with locks of its own.
  const byTable = groupBy(
    accesses.filter(({ kind }) => kind !== 'reference'),
    ({ table }) => table,
  );

  const locks = [...byTable].map(([oid, own]) => ({ oid, name: own[0]?.name ?? '', mode: modeFor(own), keyed: false }));
  const [sole, ...others] = locks.filter(({ mode }) => mode === 'exclusive');
  if (sole && others.length === 0 && isOneKeyedUpsert(type, byTable.get(sole.oid) ?? [], uses, sole.oid)) {
    Object.assign(sole, { mode: 'append', keyed: true });
  }
  return locks.sort((a, b) => a.oid - b.oid);
}

function modeFor(accesses: readonly TableAccess[]): TableLock['mode'] {
  if (!accesses.some(isWrite)) return 'read';
  return accesses.every(({ kind }) => kind === 'insert') ? 'append' : 'exclusive';
}

/** One upsert by a unique key either locks its row or holds the key by inserting it. Nothing can come between. */
function isOneKeyedUpsert(
  type: MessageType,
  accesses: readonly TableAccess[],
  uses: readonly TableUse[],
  oid: number,
): boolean {
  const [use, ...twins] = uses.filter(({ table }) => table.bases.includes(oid));
  const [own, ...others] = use?.steps ?? [];
  if (!use || own?.step.kind !== 'upsert' || twins.length + others.length > 0) return false;

  const { step, effects } = own;
  const isAlone = accesses.every((access) => isOwn(access) && effects.accesses.includes(access));
  const columns = step.match.map(({ column }) => column);
  const keepsKey = !mayAlter(own, columns) && !step.setOnInsert.some(({ name }) => columns.includes(name));
  return isAlone && keepsKey && type.steps.includes(step) && use.table.mayLock && matchesOneAtMost(use.table, step);
}
