import { limiterOf } from '../connections/limiter.js';
import { limitsOf } from '../definition/step.js';
import { type Call, callsOf, dropWaitingCalls } from '../engine/call-memory.js';
import type { Plan } from '../plan/plan.js';
import type { SourceRow } from '../source/source-row.js';
import type { Origin } from './origin.js';

/** Messages whose calls have not begun by then go back to their lane, so that a slow service never has many in hand. */
const ROUND_MS = 1000;
/** Once the first item has its replies, others get this long to join its transaction. */
const LINGER_MS = 40;
/** An item with more calls in a row than this waits for the quick ones in its transaction, to save running it again. */
const MOST_RERUNS = 8;

/** Where the items of one run wait for their calls: between two transactions, with no lock and no connection. */
export class CallWait<Item extends object> {
  private round: 'none' | 'open' | 'closing' | 'over' = 'none';
  private tickAt = 0;
  /** How many items were ready the last time that any were. Undefined before the run's first transaction. */
  private lastReady: number | undefined;
  /** The run has ended early, and its last calls go on while the next one starts its own. */
  private isHandedOver = false;
  private reruns: { readonly item: Item; readonly count: number; readonly workMs: number } | undefined;

  constructor(
    private readonly origin: Origin<Item>,
    private readonly rowsOf: (item: Item) => readonly SourceRow[],
  ) {}

  /** How long a transaction that begins with this item waits for a call, before it is given up. */
  patienceMs(item: Item): number {
    return this.reruns?.item === item && this.reruns.count >= MOST_RERUNS ? this.reruns.workMs : 0;
  }

  /** A transaction that began with this item has been given up for its calls. */
  noteGivenUp(item: Item, workMs: number): void {
    this.reruns = { item, workMs, count: this.reruns?.item === item ? this.reruns.count + 1 : 1 };
    this.lastReady ??= 0;
    if (this.round === 'closing') this.round = 'over';
  }

  /** Whether the run goes on, if the calls decide it. Items that have called are seen through to their commit. */
  goesOn(left: readonly Item[]): boolean | undefined {
    const { parking } = this.origin;
    if (!parking) return undefined;
    if (this.round === 'over') return false;

    this.isHandedOver ||= this.round !== 'closing' && this.isNearlyDone(left) && parking.hasMore();
    if (this.isHandedOver) return false;
    if (this.round === 'none') return undefined;

    const first = left.find((item) => this.callsOf(item).length > 0);
    if (first) return !this.callsOf(first).some(({ state }) => state === 'withdrawn');
    return this.round === 'closing' ? false : undefined;
  }

  /** Waits for a second at most, and gives the number of leading items that can run. */
  async ready(left: readonly Item[], plan: Plan): Promise<number> {
    const held = [...plan.heldCalls].flatMap((step) => limitsOf(step) ?? []);
    const closedMs = Math.max(0, ...held.map((limits) => limiterOf(limits).opensInMs));
    // A transaction that must wait for its calls takes no more than can be made at once.
    const most = Math.min(...held.map(({ concurrency }) => concurrency));

    // The first transaction takes all, so that new items start their calls behind those that were handed over.
    const count = this.lastReady === undefined ? left.length : this.countReady(left);
    if (count > 0 && closedMs < LINGER_MS) {
      this.lastReady = this.lastReady === undefined ? 0 : count;
      return Math.min(count, most);
    }

    if (this.round === 'none') [this.round, this.tickAt] = ['open', performance.now() + ROUND_MS];
    const restMs = this.tickAt - performance.now();

    if (count > 0) await waitUpTo(Math.min(closedMs - LINGER_MS / 2, restMs));
    else if (await waitUpTo(restMs, this.callsOf(left[0] as Item))) {
      await waitUpTo(
        LINGER_MS,
        left.flatMap((item) => this.callsOf(item)),
      );
    }

    if (performance.now() >= this.tickAt) await this.tick(left);
    return 0;
  }

  /** Call it when the run ends, however it does. */
  close(items: readonly Item[]): void {
    if (this.isHandedOver) return;
    for (const item of items) for (const row of this.rowsOf(item)) dropWaitingCalls(row);
  }

  /** Two more transactions like the last would see its calls through. Items behind those start theirs in the next run. */
  private isNearlyDone(left: readonly Item[]): boolean {
    const calling = left.findLastIndex((item) => this.callsOf(item).length > 0) + 1 || left.length;
    return this.reruns?.item !== left[0] && calling <= 2 * (this.lastReady ?? 0);
  }

  /** Items that have not called yet are left for the next transaction, which they would have to give up. */
  private countReady(left: readonly Item[]): number {
    let called = 0;

    for (const [index, item] of left.entries()) {
      const calls = this.callsOf(item);
      if (calls.some(({ state }) => state !== 'ended')) return called || index;
      if (calls.length > 0) called = index + 1;
    }
    return called || left.length;
  }

  private async tick(left: readonly Item[]): Promise<void> {
    const { parking } = this.origin;
    const now = performance.now();
    this.tickAt = now + ROUND_MS;
    if (!parking) return;

    // A message with many rows is not cut short while its calls are getting through.
    const isUnderWay = ({ state, endedAt }: Call) => state === 'running' || endedAt > now - ROUND_MS;
    const spared = this.callsOf(left[0] as Item).some(isUnderWay) ? 1 : 0;
    for (const item of left.slice(spared)) for (const call of this.callsOf(item)) call.withdraw();

    this.round = 'closing';
    await parking.keep(left);
  }

  private callsOf(item: Item): Call[] {
    return this.rowsOf(item).flatMap(callsOf);
  }
}

/** True if the calls have ended by then. With none, it only waits. */
function waitUpTo(ms: number, calls?: readonly Call[]): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    if (!calls) return;

    void Promise.all(calls.map(({ done }) => done)).then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
