import type { Operation, Reply } from '../engine/requests.js';
import { Claims, type Holding } from './claims.js';
import { decode } from './decode.js';
import { type Element, sameTexts } from './encode.js';
import { claimsAhead, foresee } from './foresee.js';
import type { Group } from './group.js';
import { type KeyState, keyOf, Ledger, NO_KEY } from './ledger.js';
import type { KeyForm, Plan, StepOrder, Touch } from './plan/plan.js';
import type { Runner } from './runner.js';
import type { Answer } from './send.js';

/** Keeps rows that run side by side in their order wherever their keys meet: by claims before, by the ledger after. */
export class KeyOrder {
  private readonly plan: Plan;
  private readonly orders: readonly (StepOrder | undefined)[];
  private readonly ledger = new Ledger<Holding>();
  private readonly claims: Claims;
  /** By row: the key of the lookup that it is waiting for. */
  private readonly lookups: (KeyState<Holding> | undefined)[];

  constructor(private readonly group: Group) {
    this.plan = group.session.plan;
    this.orders = Array.from(this.plan.steps, (step) => (step?.kind === 'table' ? step.order : undefined));
    this.claims = new Claims(Math.max(0, ...this.orders.map((order) => (order?.table ?? -1) + 1)));
    this.lookups = new Array(group.runners.length);
  }

  /** The first row that ran ahead of its turn. */
  get tooEarly(): Runner | undefined {
    return this.ledger.tooEarly === undefined ? undefined : this.group.runners[this.ledger.tooEarly];
  }

  orderAt(slot: number): StepOrder | undefined {
    return this.orders[slot];
  }

  claimAhead(runners: readonly Runner[]): void {
    if (!claimsAhead(this.plan, this.plan.type.steps)) return;

    for (const runner of runners) {
      foresee(this.plan, runner.row.input, (order, match) => {
        const form = order.lookup as KeyForm;
        const key = keyOf(form, match);
        if (key !== NO_KEY && key !== undefined) this.claims.claim(runner, order, this.ledger.stateOf(form.space, key));
      });
    }
  }

  /** Whether the row's operation may be sent. A lookup that an earlier row has made, and that still holds, is its reply. */
  admit(runner: Runner, slot: number): 'go' | 'parked' | Reply {
    const order = this.orders[slot];
    if (!order) return 'go';

    const key = this.claimLookup(runner, order);
    this.lookups[runner.index] = key;
    if (!this.claims.admit(runner, order)) return 'parked';

    const found = key?.found;
    if (found?.slot !== slot || runner.request?.kind !== 'find' || !sameTexts(found.texts, runner.elements))
      return 'go';

    this.ledger.note(runner.index, key as KeyState<Holding>, 'read');
    return found.reply;
  }

  release(runner: Runner, wake: (next: Runner) => void): void {
    this.claims.release(runner, wake);
  }

  /** Notes what a shared statement did, and gives each row's reply. */
  replies(slot: number, runners: readonly Runner[], answers: readonly Answer[]): Reply[] {
    const replies = runners.map(({ request }, index) =>
      decode(this.plan, request as Operation, answers[index] as Answer),
    );
    const order = this.orders[slot];
    if (!order) return replies;

    for (let index = 0; index < runners.length; index++) {
      const { index: row, request, elements } = runners[index] as Runner;
      const key = this.lookups[row];
      if (!key) continue;

      this.ledger.note(row, key, 'read');
      if (request?.kind === 'find')
        key.found = { slot, texts: (elements[0] as Element).texts, reply: replies[index] as Reply };
    }

    // Within one statement, a row may already see what a later row gave up. So those keys are noted first.
    this.noteWrites(order, runners, answers, 'old');
    this.noteWrites(order, runners, answers, 'new');
    return replies;
  }

  private noteWrites(order: StepOrder, runners: readonly Runner[], answers: readonly Answer[], of: Touch['of']): void {
    for (let index = 0; index < runners.length; index++) {
      const { index: row, request } = runners[index] as Runner;
      if (request?.kind !== 'find')
        this.ledger.noteWrite(row, order, request as Operation, answers[index] as Answer, of);
    }
  }

  private claimLookup(runner: Runner, order: StepOrder): KeyState<Holding> | undefined {
    const kind = runner.request?.kind;
    if (!order.lookup || (kind !== 'find' && kind !== 'changeMatches')) return undefined;

    const key = keyOf(order.lookup, (runner.elements[0] as Element).texts);
    if (key === undefined) this.group.blame(runner);
    if (key === undefined || key === NO_KEY) return undefined;

    const state = this.ledger.stateOf(order.lookup.space, key);
    this.claims.claim(runner, order, state);
    return state;
  }
}
