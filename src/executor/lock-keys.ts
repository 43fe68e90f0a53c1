import type { Step } from '../definition/step.js';
import { type RowInput, RowRun } from '../engine/row-run.js';
import { KEEP } from '../formula/formula.js';
import type { KeyPart, Plan } from '../plan/plan.js';

import type { Value } from '../values/value.js';
import { visitSteps, withLoops } from './key-prediction.js';

/** The place of a table among the plan's locks, and a hash of a key in it. Unequal keys may share one. */
export type LockKey = number;

const HASHES = 2 ** 31;

/** A query that tries to lock some keys, given as an array, and gives those that another transaction has. */
export function tryKeysQuery({ locks }: Plan): string {
  const ofTable = (values: unknown[], type: string) => `('{${values}}'::${type}[])[key / ${HASHES} + 1]`;
  const oids = locks.map(({ oid }) => oid | 0);
  const areShared = locks.map(({ mode }) => mode === 'read');
  const lock = `(${ofTable(oids, 'int')}, (-1 - key % ${HASHES})::int)`;

  return `select key from (select unnest($1::int8[]) as key) given where not case when ${ofTable(areShared, 'bool')}
    then pg_try_advisory_xact_lock_shared${lock} else pg_try_advisory_xact_lock${lock} end`;
}

export function isSharedByTenants({ sharedLocks }: Plan, key: LockKey): boolean {
  return sharedLocks?.includes(Math.floor(key / HASHES)) ?? true;
}

export function isWriteLock({ locks }: Plan, key: LockKey): boolean {
  return locks[Math.floor(key / HASHES)]?.mode !== 'read';
}

/** Tells, from a message alone, the keys of all the rows that it may see or write. */
export class LockKeys {
  private readonly sources = new Map<Step, { readonly base: number; readonly parts: readonly KeyPart[] }[]>();
  private readonly steps: ReadonlySet<Step>;

  constructor(private readonly plan: Plan) {
    for (const [index, { keys }] of plan.locks.entries()) {
      for (const { step, parts } of keys?.sources ?? []) {
        this.sources.set(step, [...(this.sources.get(step) ?? []), { base: index * HASHES, parts }]);
      }
    }
    this.steps = withLoops(plan.type, (step) => this.sources.has(step));
  }

  /** Undefined if one of them cannot be told. */
  of(inputs: readonly RowInput[]): LockKey[] | undefined {
    const keys = new Set<LockKey>();
    let areKnown = true;

    for (const input of this.steps.size > 0 ? inputs : []) {
      const row = new RowRun(this.plan, input);
      visitSteps(row, this.steps, (step) => {
        for (const { base, parts } of this.sources.get(step) ?? []) {
          const key = keyOf(row, parts);
          if (key === undefined) areKnown = false;
          else if (key !== null) keys.add(base + hashOf(key));
        }
      });
    }
    return areKnown ? [...keys] : undefined;
  }
}

/** Null for a key with a NULL in it, which equals no other and so needs no lock. */
function keyOf(row: RowRun, parts: readonly KeyPart[]): string | null | undefined {
  let key = '';
  for (const { formula, write, coarsen } of parts) {
    const value = formula.evaluate(row);
    const text = value === KEEP ? undefined : write(value as Value);
    if (text === null) return null;

    const part = text === undefined ? text : coarsen(text);
    if (part === undefined) return undefined;
    key += `${part}\0`;
  }
  return key;
}

/** FNV-1a. Every worker of every release must get the same number. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < key.length; index++) hash = Math.imul(hash ^ key.charCodeAt(index), 0x01000193);
  return hash >>> 1;
}
