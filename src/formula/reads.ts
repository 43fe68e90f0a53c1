import type { Columns, Reads } from './formula.js';

export const NO_COLUMNS: Columns = new Set();

export const NO_READS: Reads = {
  inputs: new Set(),
  steps: new Map(),
  target: NO_COLUMNS,
  variables: new Set(),
  locals: new Map(),
  volatile: false,
  perDelivery: false,
  sensitive: false,
};

export function mergeColumns(left: Columns, right: Columns): Columns {
  return left === 'all' || right === 'all' ? 'all' : new Set([...left, ...right]);
}

/** Everything that any of them reads. Takes them one by one or in lists. */
export function mergeReads(...parts: readonly (Reads | readonly Reads[])[]): Reads {
  const all = parts.flat();
  return {
    inputs: new Set(all.flatMap((reads) => [...reads.inputs])),
    steps: mergeSlots(all.map((reads) => reads.steps)),
    target: all.map((reads) => reads.target).reduce(mergeColumns, NO_COLUMNS),
    variables: new Set(all.flatMap((reads) => [...reads.variables])),
    locals: mergeSlots(all.map((reads) => reads.locals)),
    volatile: all.some((reads) => reads.volatile),
    perDelivery: all.some((reads) => reads.perDelivery),
    sensitive: all.some((reads) => reads.sensitive),
  };
}

function mergeSlots(maps: readonly ReadonlyMap<number, Columns>[]): Map<number, Columns> {
  const merged = new Map<number, Columns>();
  for (const map of maps) {
    for (const [slot, columns] of map) merged.set(slot, mergeColumns(merged.get(slot) ?? NO_COLUMNS, columns));
  }
  return merged;
}

/** Collects what a formula reads while it is compiled. */
export class ReadLog {
  private readonly parts: Reads[] = [];

  add(reads: Partial<Reads>): void {
    this.parts.push({ ...NO_READS, ...reads });
  }

  step(slot: number, columns: Columns): void {
    this.add({ steps: new Map([[slot, columns]]) });
  }

  local(slot: number, columns: Columns): void {
    this.add({ locals: new Map([[slot, columns]]) });
  }

  total(): Reads {
    return mergeReads(this.parts);
  }
}
