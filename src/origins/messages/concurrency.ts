/** A rate is judged over at least this much work. */
const SAMPLE_MS = 150;
/** Calls with fewer jobs than this have no backlog behind them, unless they are slow. */
const BACKLOG_JOBS = 100;
const SLOW_CALL_MS = 100;
const STEP = 3;
const WORTH_IT = 1.2;
/** With its thread busier than this, a worker has no use for more connections. */
const BUSY = 0.65;
/** Where each job is waited for longer than this, Postgres waits too, as for the disk. */
const WAITING_JOB_MS = 0.2;
/** Fewer such calls in a row prove nothing: a connection's first is slow, and a small one is slow for its size. */
const WAITING_CALLS = 3;
const FIRST_REST_MS = 2000;
const LONGEST_REST_MS = 60_000;

/** How many transactions of one type a worker runs at once. It tries more while it mostly waits, and keeps what pays. */
export class Concurrency {
  value = 1;

  private sample = { jobs: 0, ms: 0, activeMs: 0 };
  /** What it had before the number that is now on trial. */
  private before: { readonly value: number; readonly rate: number } | undefined;
  private waitingCalls = 0;
  private restUntil = 0;
  private restMs = FIRST_REST_MS;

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
    this.sample = sample.ms < SAMPLE_MS ? sample : { jobs: 0, ms: 0, activeMs: 0 };
    if (sample.ms < SAMPLE_MS) return;

    const { before, value } = this;
    const rate = sample.jobs / sample.ms;
    const load = sample.activeMs / sample.ms;
    const now = performance.now();
    const mayGrow = value < most && (!isCostly || this.waitingCalls >= WAITING_CALLS);
    this.before = undefined;

    if (before && rate < before.rate * Math.min(WORTH_IT, Math.sqrt(value / before.value))) {
      this.value = before.value;
      this.restUntil = now + this.restMs;
      this.restMs = Math.min(this.restMs * 2, LONGEST_REST_MS);
    } else if (load < BUSY && mayGrow && now >= this.restUntil) {
      if (before) this.restMs = FIRST_REST_MS;
      this.before = { value, rate };
      this.value = value * STEP * 1.5 > most ? most : value * STEP;
    } else if (load > 0.9) this.value = Math.ceil(value / 2);
  }
}
