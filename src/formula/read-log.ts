import type { Columns, Reads } from './formula.js';
import { mergeReads, NO_READS } from './reads.js';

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
