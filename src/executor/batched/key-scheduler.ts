import type { Operation, Reply } from '../../engine/requests.js';
import type { KeyForm, Plan, StepOrder, Touch } from '../../plan/plan.js';
import { decode } from '../decode.js';
import { type Element, sameTexts } from '../encode.js';
import type { Group } from '../group.js';
import type { GroupRow } from '../group-row.js';
import { KeyPredictor } from '../key-prediction.js';
import type { Answer } from '../send.js';
import type { Unit } from '../unit.js';
import { ConflictDetector, coarseKeyOf, type KeyState, NO_KEY } from './conflict-detector.js';
import { type Holding, KeyWaitQueue } from './key-wait-queue.js';

/** Rows that shared a larger result would each go through it, with no read to show how much memory that takes. */
const MOST_SHARED_ROWS = 16;

/** Keeps rows that run side by side in their order wherever their keys meet: by claims before, by the conflict detector after. */
export class KeyScheduler {
  private readonly plan: Plan;
  private readonly orders: readonly (StepOrder | undefined)[];
  private readonly conflicts = new ConflictDetector<Holding>();
  private readonly claims: KeyWaitQueue;
  /** By row: the key of the lookup that it is waiting for. */
  private readonly lookups: (KeyState<Holding> | undefined)[];

  constructor(private readonly group: Group) {
    this.plan = group.session.plan;
    this.orders = Array.from(this.plan.steps, (step) => step?.order);
    this.claims = new KeyWaitQueue(Math.max(0, ...this.orders.map((order) => (order?.table ?? -1) + 1)));
    this.lookups = new Array(group.members.length);
  }

  /** The first row that ran out of order. */
  get tooEarly(): GroupRow | undefined {
    return this.conflicts.tooEarly === undefined ? undefined : this.group.members[this.conflicts.tooEarly];
  }

  orderAt(slot: number): StepOrder | undefined {
    return this.orders[slot];
  }

  claimAhead(members: readonly GroupRow[]): void {
    const predictor = new KeyPredictor(this.plan, ({ claimsAhead }) => claimsAhead);
    if (predictor.isEmpty) return;

    for (const member of members) {
      predictor.visit(member.row.input, (order, key) => {
        this.claims.claim(member, order, this.conflicts.stateOf((order.lookup as KeyForm).space, key));
      });
    }
  }

  /** Whether the row's operation may be sent. A lookup that an earlier row has made, and that still holds, is its reply. */
  admit(member: GroupRow, slot: number): 'go' | 'parked' | Reply {
    const order = this.orders[slot];
    if (!order) return 'go';

    const previous = this.lookups[member.index];
    if (previous && member.request?.kind === 'insert' && this.plan.clock.kind === 'separateInserts')
      previous.timed = member.unit;

    const key = this.claimLookup(member, order);
    this.lookups[member.index] = key;
    if (!this.claims.admit(member, order)) return 'parked';

    const found = key?.found;
    if (found?.slot !== slot || member.request?.kind !== 'find' || !sameTexts(found.texts, member.elements))
      return 'go';

    this.conflicts.note(member.index, key as KeyState<Holding>, 'read');
    return found.reply;
  }

  release(member: GroupRow, wake: (next: GroupRow) => void): void {
    this.claims.release(member, wake);
  }

  /** Notes what a shared statement did, and gives each row's reply. */
  replies(slot: number, members: readonly GroupRow[], answers: readonly Answer[]): Reply[] {
    const replies = members.map(({ request }, index) =>
      decode(this.plan, request as Operation, answers[index] as Answer),
    );
    const order = this.orders[slot];
    if (!order) return replies;

    for (let index = 0; index < members.length; index++) {
      const { index: row, request, elements } = members[index] as GroupRow;
      const key = this.lookups[row];
      if (!key) continue;

      this.conflicts.note(row, key, 'read');
      if (request?.kind === 'find' && (replies[index] as Reply).rows.length <= MOST_SHARED_ROWS)
        key.found = { slot, texts: (elements[0] as Element).texts, reply: replies[index] as Reply };
    }

    // Within one statement, a row may already see what a later row gave up. So those keys are noted first.
    this.noteWrites(order, members, answers, 'old');
    this.noteWrites(order, members, answers, 'new');
    return replies;
  }

  private noteWrites(
    order: StepOrder,
    members: readonly GroupRow[],
    answers: readonly Answer[],
    of: Touch['of'],
  ): void {
    for (let index = 0; index < members.length; index++) {
      const member = members[index] as GroupRow;
      if (member.request?.kind !== 'find') this.conflicts.noteWrite(member, order, answers[index] as Answer, of);
    }
  }

  private claimLookup(member: GroupRow, order: StepOrder): KeyState<Holding> | undefined {
    const kind = member.request?.kind;
    if (!order.lookup || kind === 'insert' || kind === 'changeFound') return undefined;

    const key = coarseKeyOf(order.lookup, (member.elements[0] as Element).texts);
    if (key === undefined) this.group.blame(member);
    if (key === undefined || key === NO_KEY) return undefined;

    const state = this.conflicts.stateOf(order.lookup.space, key);
    this.claims.claim(member, order, state);
    if (this.plan.clock.kind !== 'shared') this.separate(member.unit, state);
    return state;
  }

  /** Two units for one key must see different times, so the later is left for another transaction. */
  private separate(unit: Unit, state: KeyState<Holding>): void {
    if (this.plan.clock.kind === 'separate') state.timed ??= unit;
    if (!state.timed || state.timed === unit) return;

    const later = state.timed.place > unit.place ? state.timed : unit;
    later.startsTransaction = true;
    this.group.aborted = true;
  }
}
