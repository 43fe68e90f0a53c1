/** A rate is judged over at least this much work. */
const SAMPLE_MS = 150;
/** Calls with fewer jobs than this have no backlog behind them, unless they are slow. */
const BACKLOG_JOBS = 100;
const SLOW_CALL_MS = 100;
const LEAST_STEP = 3;
const WORTH_IT = 1.2;
/** With its thread busier than this, a worker has no use for more connections. */
const BUSY = 0.65;
/** Going from one connection to several takes more room, since jobs must then be dealt out and lock their keys. */
const BUSY_WITH_ONE = 0.45;
/** Where each job is waited for longer than this, Postgres waits too, as for the disk. */
const WAITING_JOB_MS = 0.2;
/** Fewer such calls in a row prove nothing: a connection's first is slow, and a small one is slow for its size. */
const WAITING_CALLS = 3;
const FIRST_REST_MS = 2000;
const LONGEST_REST_MS = 60_000;
const NO_SAMPLE = { jobs: 0, ms: 0, activeMs: 0 };

/** How many transactions of one type a worker runs at once. It tries more while it mostly waits, and keeps what pays. */
export class Concurrency {
  value = 1;

  private sample = NO_SAMPLE;
  /** What it had before the number that is now on trial. */
  private before: { readonly value: number; readonly rate: number } | undefined;
  private waitingCalls = 0;
  private restUntil = 0;
  private restMs = FIRST_REST_MS;

  /** Goes back to one connection, and rests before it tries more. For transactions that could only wait for each other. */
  giveUp(): void {
    if (this.value > 1) this.fallBack(1);
    this.before = undefined;
    this.sample = NO_SAMPLE;
  }

  /**
   * @param activeMs how much of the time this thread was at work
   * @param most the most that the pool and the type allow
   * @param isCostly a further connection costs Postgres so much that it pays only while Postgres waits
   */
  note(jobs: number, ms: number, activeMs: number, most: number, isCostly = false): void {
    if (jobs < BACKLOG_JOBS && ms < SLOW_CALL_MS) return;
    this.waitingCalls = ms - activeMs > jobs * WAITING_JOB_MS ? this.waitingCalls + 1 : 0;

    const sample = {
      jobs: this.sample.jobs + jobs,
      ms: this.sample.ms + ms,
      activeMs: this.sample.activeMs + activeMs,
    };
    this.sample = sample.ms < SAMPLE_MS ? sample : NO_SAMPLE;
    if (sample.ms < SAMPLE_MS) return;

    const { before, value } = this;
    const rate = sample.jobs / sample.ms;
    const load = sample.activeMs / sample.ms;
    const mayGrow = value < most && (!isCostly || this.waitingCalls >= WAITING_CALLS);
    this.before = undefined;

    if (before && rate < before.rate * Math.min(WORTH_IT, Math.sqrt(value / before.value))) {
      this.fallBack(before.value);
      return;
    }

    if (before) this.restMs = FIRST_REST_MS;
    if (load < (value === 1 ? BUSY_WITH_ONE : BUSY) && mayGrow && performance.now() >= this.restUntil) {
      this.before = { value, rate };
      // A thread that is all but idle has room for many more at once. After a trial has failed, fewer may still pay.
      const room = this.restMs === FIRST_REST_MS ? Math.floor(BUSY / load) : 0;
      const next = value * Math.max(LEAST_STEP, room);
      this.value = next * 1.5 > most ? most : next;
    } else if (load > 0.9) this.value = Math.ceil(value / 2);
  }

  private fallBack(value: number): void {
    this.value = value;
    this.restUntil = performance.now() + this.restMs;
    this.restMs = Math.min(this.restMs * 2, LONGEST_REST_MS);
  }
}
