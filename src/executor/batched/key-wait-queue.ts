import type { StepOrder } from '../../plan/plan.js';
import type { GroupRow } from '../group-row.js';
import type { KeyState } from './conflict-detector.js';

/** The keys that one row has claimed in one table. */
export interface Holding {
  readonly member: GroupRow;
  readonly lastSlot: number;
  readonly keys: KeyState<Holding>[];
  /** It has been first in the queue for this many of them. */
  cleared: number;
  parked: boolean;
  done: boolean;
}

/** Makes rows with an equal key take a table one after another, in the order that they arrived. */
export class KeyWaitQueue {
  /** By row, then by table. */
  private readonly holdings: (Holding | undefined)[][] = [];

  constructor(private readonly tables: number) {}

  claim(member: GroupRow, order: StepOrder, key: KeyState<Holding>): void {
    this.holdings[member.index] ??= new Array(this.tables);
    const own = this.holdings[member.index] as Holding[];
    const known = own[order.table];
    const holding = known ?? { member, lastSlot: order.lastSlot, keys: [key], cleared: 0, parked: false, done: false };
    own[order.table] = holding;

    if (join(key, holding) && known) holding.keys.push(key);
  }

  /** False if an earlier row is not done with one of its keys. `release` will then hand it back. */
  admit(member: GroupRow, order: StepOrder): boolean {
    const holding = this.holdings[member.index]?.[order.table];
    if (!holding) return true;

    for (; holding.cleared < holding.keys.length; holding.cleared++) {
      const key = holding.keys[holding.cleared] as KeyState<Holding>;
      holding.parked = key.claims?.[key.head] !== holding;
      if (holding.parked) return false;
    }
    return true;
  }

  /** Gives up the tables that the row has left behind, and wakes whoever is next for each key. */
  release(member: GroupRow, wake: (next: GroupRow) => void): void {
    const slot = member.request?.step.slot ?? Number.POSITIVE_INFINITY;
    const own = this.holdings[member.index];

    for (let table = 0; own && table < own.length; table++) {
      const holding = own[table];
      if (!holding || holding.done || slot <= holding.lastSlot) continue;
      holding.done = true;

      for (const key of holding.keys) {
        while (key.claims?.[key.head]?.done) key.head++;

        const next = key.claims?.[key.head];
        if (!next?.parked) continue;
        next.parked = false;
        wake(next.member);
      }
    }
  }
}

/** Queues a row for a key, by its place in the batch. False if it is there already. */
function join(key: KeyState<Holding>, holding: Holding): boolean {
  const { claims } = key;
  if (!claims) {
    key.claims = [holding];
    return true;
  }
  if (claims[key.head] === holding) return false;

  let place = claims.length;
  while (place > key.head && (claims[place - 1] as Holding).member.index > holding.member.index) place--;
  if (claims[place - 1] === holding) return false;

  if (place === claims.length) claims.push(holding);
  else claims.splice(place, 0, holding);
  return true;
}
