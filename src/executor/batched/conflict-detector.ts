import type { Operation, Reply } from '../../engine/requests.js';
import type { KeyForm, StepOrder, Touch } from '../../plan/plan.js';
import type { TextRow } from '../../postgres/connection.js';
import type { Element } from '../encode.js';
import type { GroupRow } from '../group-row.js';
import type { Answer } from '../send.js';
import type { Unit } from '../unit.js';

/** The last rows, by their place in the batch, to have read and written one key. */
export interface KeyState<Claimant> {
  lastRead: number;
  lastWrite: number;
  /** Those that mean to use it, in order. All before `head` are done with it. */
  claims: Claimant[] | undefined;
  head: number;
  /** The unit that has used the transaction's time for it. */
  timed: Unit | undefined;
  /** What a lookup found, for as long as nothing has written the key. */
  found: { readonly slot: number; readonly texts: TextRow; readonly reply: Reply } | undefined;
}

/** A key with a NULL, which equals nothing. */
export const NO_KEY = null;

/** Undefined where the key cannot be told. */
export function coarseKeyOf({ parts }: KeyForm, texts: TextRow): string | number | typeof NO_KEY | undefined {
  let key: string | number = '';

  for (const { index, coarsen } of parts) {
    const text = texts[index] ?? null;
    const part = text === null ? NO_KEY : coarsen(text);
    if (part === NO_KEY || part === undefined || parts.length === 1) return part;
    key += `${part}\0`;
  }
  return key;
}

/**
 * Proves that a batch did what its rows would have done one at a time: no row touches a key after a later row has,
 * unless both only read it. Everything else about scheduling is there only to make that likely.
 */
export class ConflictDetector<Claimant> {
  /** The first row that ran out of order. */
  tooEarly: number | undefined;
  private readonly spaces: Map<string | number, KeyState<Claimant>>[] = [];

  stateOf(space: number, key: string | number): KeyState<Claimant> {
    this.spaces[space] ??= new Map();
    const keys = this.spaces[space];

    let state = keys.get(key);
    if (!state) {
      state = { lastRead: -1, lastWrite: -1, claims: undefined, head: 0, timed: undefined, found: undefined };
      keys.set(key, state);
    }
    return state;
  }

  note(row: number, state: KeyState<Claimant>, access: Touch['access']): void {
    const later = access === 'read' ? state.lastWrite : Math.max(state.lastRead, state.lastWrite);
    if (later > row) this.ranEarly(later);

    if (access === 'read') state.lastRead = Math.max(state.lastRead, row);
    else {
      state.lastWrite = Math.max(state.lastWrite, row);
      state.found = undefined;
    }
  }

  /** Notes the keys that a write gave up, or those that it took. */
  noteWrite({ index: row, request, elements }: GroupRow, order: StepOrder, answer: Answer, of: Touch['of']): void {
    const operation = request as Operation;

    if (operation.kind === 'sql') {
      const params = (elements[0] as Element).texts;
      if (answer.count === 0) return;
      for (const touch of order.onInsert) if (touch.of === of) this.touch(row, touch, params);
      for (const touch of order.onChange) if (touch.of === of) this.touch(row, touch, params);
      return;
    }

    for (const touch of operation.kind === 'insert' ? order.onInsert : order.onChange) {
      if (touch.of !== of) continue;

      if (of === 'new' || operation.kind !== 'changeFound')
        for (const texts of answer.rows) this.touch(row, touch, texts);
      else for (const { handle } of operation.changes) this.touch(row, touch, handle);
    }
  }

  private touch(row: number, touch: Touch, texts: TextRow): void {
    const key = coarseKeyOf(touch, texts);
    if (key === undefined) this.ranEarly(row);
    else if (key !== NO_KEY) this.note(row, this.stateOf(touch.space, key), touch.access);
  }

  private ranEarly(row: number): void {
    this.tooEarly = Math.min(this.tooEarly ?? row, row);
  }
}
