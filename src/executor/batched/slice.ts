import type { GroupRow } from '../group-row.js';

export const SLICE_ROWS = 250;

/**
 * Neighbouring rows of a group, which share each statement. A large group has several slices, so that Postgres works
 * on one while the worker prepares the next.
 */
export class Slice {
  started = false;
  /** The slot of the step whose statement or scripts it is waiting for. */
  busyAt: number | undefined;
  /** By slot: the rows that wait at the step, and how many more are held up there by an earlier row. */
  private readonly waiting: GroupRow[][];
  readonly parked: number[];

  constructor(
    readonly members: readonly GroupRow[],
    slots: number,
  ) {
    this.waiting = Array.from({ length: slots }, () => []);
    this.parked = Array(slots).fill(0);
  }

  /** The earliest step that a row waits at. Infinity if there is none. */
  get nextSlot(): number {
    const slot = this.waiting.findIndex(({ length }) => length > 0);
    return slot < 0 ? Number.POSITIVE_INFINITY : slot;
  }

  add(member: GroupRow, slot: number): void {
    this.waiting[slot]?.push(member);
  }

  /** In the order that they arrived. */
  take(slot: number): GroupRow[] {
    const members = this.waiting[slot] as GroupRow[];
    this.waiting[slot] = [];
    return inOrder(members);
  }

  /** Whether any of its rows has yet to claim its key at this step. */
  isBehind(slot: number): boolean {
    return !this.started || this.nextSlot <= slot || (this.busyAt ?? slot) < slot;
  }
}

/** Sorts rows by arrival. They seldom need it, and sorting would copy them all the same. */
export function inOrder(members: GroupRow[]): GroupRow[] {
  const isSorted = members.every(({ index }, place) => place === 0 || (members[place - 1] as GroupRow).index < index);
  return isSorted ? members : members.sort((one, other) => one.index - other.index);
}
