import { limitsOf, type Step } from '../definition/step.js';
import type { Wait } from '../engine/requests.js';
import type { Plan } from '../plan/plan.js';
import type { Connection } from '../postgres/connection.js';
import { within } from '../util/within.js';

const HEARTBEAT_MS = 3000;
/** Most lookups in another database are answered sooner than their transaction could run again. */
const LOOKUP_PATIENCE_MS = 50;

/** The transaction is given up, and runs again once the calls of its rows have ended. */
export class CallsPending extends Error {}

/** How a transaction waits for what is not its own Postgres: in place, or by giving itself up, and so its locks. */
export class Waiter {
  waitedMs = 0;
  holdsLocks = false;
  /** A step's statement has run, in this transaction or in an earlier one of the same job. */
  hasStatements = false;
  /** It has made a call that another run of its rows would have to make again. */
  private mustStay = false;

  /** @param patienceMs how long it waits for calls that can go on without it. Infinity if its rows cannot run again. */
  constructor(
    private readonly connection: Connection,
    private readonly plan: Plan,
    private readonly patienceMs: number,
  ) {}

  noteBegin(): void {
    this.holdsLocks = false;
    this.mustStay = false;
  }

  /** False if the transaction is to be given up. Throw `CallsPending` then. */
  async waitFor(waits: readonly Wait[]): Promise<boolean> {
    const all = Promise.all(waits.map(({ until }) => until));
    this.mustStay ||= waits.some(({ step }) => this.plan.heldCalls.has(step));

    const limitMs = this.mustStay
      ? Number.POSITIVE_INFINITY
      : waits.reduce((most, { step, outlivesRun }) => Math.max(most, this.patienceAt(step, outlivesRun)), 0);
    if (limitMs === 0) return false;

    return this.outlast(Number.isFinite(limitMs) ? within(limitMs, all) : all).then(
      () => true,
      () => false,
    );
  }

  /** Keeps the transaction alive meanwhile. */
  async outlast(waiting: Promise<unknown>): Promise<void> {
    const beat = (): unknown => this.connection.inFlight === 0 && this.connection.query('select').catch(() => {});
    const timer = setInterval(beat, HEARTBEAT_MS);
    const startedAt = performance.now();

    await waiting.finally(() => {
      clearInterval(timer);
      this.waitedMs += performance.now() - startedAt;
    });
  }

  private patienceAt(step: Step, outlivesRun: boolean | undefined): number {
    if (!outlivesRun) return Number.POSITIVE_INFINITY;
    // Its turn may be long in coming, so it is not worth even a connection.
    if (limitsOf(step)) return this.patienceMs;
    if (!this.holdsLocks) return Number.POSITIVE_INFINITY;
    if (step.kind === 'remoteSeek') return Math.max(this.patienceMs, LOOKUP_PATIENCE_MS);
    // A script with no limits expects the statements before it to run once.
    return this.hasStatements ? Number.POSITIVE_INFINITY : this.patienceMs;
  }
}
