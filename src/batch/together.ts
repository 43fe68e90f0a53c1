import type { Step } from '../definition/step.js';
import { type Operation, type Reply, TimedOut } from '../engine/requests.js';
import { Claims, type Holding } from './claims.js';
import { findCulprits, PROBE_SAVEPOINT } from './culprits.js';
import { decode } from './decode.js';
import type { Element } from './encode.js';
import { failureOf } from './failure.js';
import { claimsAhead, foresee } from './foresee.js';
import type { Group } from './group.js';
import { type KeyState, keyOf, Ledger, NO_KEY } from './ledger.js';
import type { KeyForm, Plan, StepOrder } from './plan/plan.js';
import type { Runner } from './runner.js';
import { type Answer, RowsDropped } from './send.js';

/** Below this many rows, running each with care is cheaper than finding the one that failed. */
const WORTH_SEARCHING = 6;
const SUSPECT_FOR_MS = 10_000;

/** When each step last failed in a shared statement. Such a step gets a savepoint, so that its rows can be searched. */
const lastFailed = new WeakMap<Step, number>();

interface Ready {
  readonly runner: Runner;
  readonly operation: Operation;
  readonly key: KeyState<Holding> | undefined;
}

/** Takes a group's rows through their steps side by side: the earliest step that any row waits at goes next, for all. */
export class Together {
  private readonly plan: Plan;
  private readonly ledger = new Ledger<Holding>();
  private readonly claims = new Claims();
  /** By the slot of the step that they wait at. */
  private readonly waiting: Runner[][];

  constructor(private readonly group: Group) {
    this.plan = group.session.plan;
    this.waiting = this.plan.type.allSteps.map(() => []);
  }

  /** Gives the first row that ran ahead of its turn, if one did. */
  async run(): Promise<Runner | undefined> {
    const { group, ledger } = this;
    if (claimsAhead(this.plan, this.plan.type.steps)) this.claimAhead();
    for (const runner of group.runners) this.advance(runner);

    for (let last = -1; ledger.tooEarly === undefined; ) {
      const slot = this.waiting.findIndex((runners) => runners.length > 0);
      // A spoiled group goes on only to find the other rows that have the same trouble.
      if (slot < 0 || (group.spoiled && slot > last)) return undefined;
      if (!group.spoiled) last = slot;

      const { ready, waits } = this.admit(slot);
      if (ready.length > 0 && !(await this.share(ready))) return undefined;
      if (waits.length > 0) await this.outlast(waits);
    }

    group.spoiled = true;
    return group.runners[ledger.tooEarly];
  }

  private claimAhead(): void {
    for (const runner of this.group.runners) {
      foresee(this.plan, runner.row.input, (order, match) => {
        const form = order.lookup as KeyForm;
        const key = keyOf(form, match);
        if (key !== NO_KEY && key !== undefined) this.claims.claim(runner, order, this.ledger.stateOf(form.space, key));
      });
    }
  }

  private readonly enqueue = (runner: Runner): void => {
    if (runner.request) this.waiting[runner.request.step.slot]?.push(runner);
  };

  private advance(runner: Runner, reply?: Reply): void {
    runner.advance(reply);
    this.group.check(runner);
    this.claims.release(runner, this.enqueue);
    this.enqueue(runner);
  }

  /** Sorts out the rows at one step: those that may go, those that an earlier row holds up, and repeats of a lookup. */
  private admit(slot: number): { ready: Ready[]; waits: Runner[] } {
    const order = this.orderOf(slot);
    const ready: Ready[] = [];
    const waits: Runner[] = [];

    for (let runners = this.takeWaiting(slot); runners.length > 0; runners = this.takeWaiting(slot)) {
      for (const runner of runners) {
        const operation = runner.request;
        if (operation?.kind === 'wait') waits.push(runner);
        if (!operation || operation.kind === 'wait') continue;

        const key = order && this.claimLookup(runner, operation, order);
        if (order && !this.claims.admit(runner, order)) continue;

        if (key?.found?.slot === slot && operation.kind === 'find' && sameTexts(key.found.texts, runner.elements)) {
          this.ledger.note(runner.index, key, 'read');
          this.advance(runner, key.found.reply);
        } else ready.push({ runner, operation, key });
      }
    }
    return { ready: ready.sort((a, b) => a.runner.index - b.runner.index), waits };
  }

  private takeWaiting(slot: number): Runner[] {
    const runners = this.waiting[slot] as Runner[];
    this.waiting[slot] = [];
    return runners.sort((a, b) => a.index - b.index);
  }

  private claimLookup(runner: Runner, { kind }: Operation, order: StepOrder): KeyState<Holding> | undefined {
    if (!order.lookup || (kind !== 'find' && kind !== 'changeMatches')) return undefined;

    const key = keyOf(order.lookup, (runner.elements[0] as Element).texts);
    if (key === undefined) this.group.blame(runner);
    if (key === undefined || key === NO_KEY) return undefined;

    const state = this.ledger.stateOf(order.lookup.space, key);
    this.claims.claim(runner, order, state);
    return state;
  }

  /** False if the statement failed. */
  private async share(ready: readonly Ready[]): Promise<boolean> {
    const { session } = this.group;
    const { step } = (ready[0] as Ready).operation;
    const searchable = ready.length >= WORTH_SEARCHING;
    const probed = searchable && performance.now() - (lastFailed.get(step) ?? -SUSPECT_FOR_MS) < SUSPECT_FOR_MS;

    this.group.save();
    if (probed) session.save(PROBE_SAVEPOINT);

    let answers: Answer[];
    try {
      answers = await session.send(ready.map(({ runner }) => runner.elements));
    } catch (error) {
      if (!(error instanceof RowsDropped) && failureOf(session, step, error) instanceof TimedOut) throw error;
      lastFailed.set(step, performance.now());
      this.group.spoiled = true;

      const runners = ready.map(({ runner }) => runner);
      if (probed) session.restore(PROBE_SAVEPOINT);
      for (const runner of probed ? await findCulprits(session, runners) : searchable ? [] : runners)
        this.group.blame(runner);
      return false;
    }

    if (probed) session.release(PROBE_SAVEPOINT);
    this.deliver(step, ready, answers);
    return true;
  }

  private deliver(step: Step, ready: readonly Ready[], answers: readonly Answer[]): void {
    const { ledger } = this;
    const order = this.orderOf(step.slot);
    const replies = ready.map(({ operation }, index) => decode(this.plan, operation, answers[index] as Answer));

    // Within one statement, a row may already see what a later row gave up. So those keys are noted first.
    for (const of of order ? (['old', 'new'] as const) : []) {
      for (const [index, { runner, operation, key }] of ready.entries()) {
        if (key && of === 'old') {
          ledger.note(runner.index, key, 'read');
          const { texts } = runner.elements[0] as Element;
          if (operation.kind === 'find') key.found = { slot: step.slot, texts, reply: replies[index] as Reply };
        }
        if (operation.kind !== 'find')
          ledger.noteWrite(runner.index, order as StepOrder, operation, answers[index] as Answer, of);
      }
    }

    for (const [index, { runner }] of ready.entries()) this.advance(runner, replies[index]);
  }

  private async outlast(runners: readonly Runner[]): Promise<void> {
    await this.group.session.outlast(
      Promise.all(runners.map(({ request }) => request?.kind === 'wait' && request.until)),
    );
    for (const runner of runners) this.advance(runner);
  }

  private orderOf(slot: number): StepOrder | undefined {
    const stepPlan = this.plan.steps[slot];
    return stepPlan?.kind === 'table' ? stepPlan.order : undefined;
  }
}

function sameTexts(texts: readonly (string | null)[], [element]: readonly Element[]): boolean {
  return texts.every((text, index) => text === element?.texts[index]);
}
