import { setTimeout as sleep } from 'node:timers/promises';
import type { CallLimits } from '../definition/connection-definition.js';

/** When the next call of each name may start, for all workers together. */
export interface SharedRates {
  /** Takes the next stretch of time that is free, and gives the wait until it begins. */
  reserve(name: string, ms: number): Promise<number>;
  pause(name: string, ms: number): Promise<void>;
}

/** One reservation covers the calls of about this long, and may be used this much too late. */
const RESERVED_MS = 100;
/** How soon a worker with no `rate` learns of a pause that another was asked for. */
const PAUSE_CHECK_MS = 500;
const LONGEST_PAUSE_MS = 3_600_000;

const limiters = new WeakMap<CallLimits, Limiter>();

export function limiterOf(limits: CallLimits): Limiter {
  const limiter = limiters.get(limits) ?? new Limiter(limits);
  limiters.set(limits, limiter);
  return limiter;
}

/** Starts calls in the order that they come, as `concurrency`, `rate` and `Retry-After` allow. */
export class Limiter {
  active = 0;
  private readonly queue = new Set<() => Promise<unknown>>();
  private shared: SharedRates | undefined;
  private isStarting = false;
  /** How many calls it may still start, from when, and until when. Times are by `performance.now()`. */
  private reservation = { count: 0, from: 0, until: 0 };
  /** What it knows by itself of the first free time. */
  private freeAt = 0;

  constructor(private readonly limits: CallLimits) {}

  get waiting(): number {
    return this.queue.size;
  }

  get opensInMs(): number {
    return (this.reservation.count > 0 ? this.reservation.from : this.freeAt) - performance.now();
  }

  /** @param call never rejects */
  add(call: () => Promise<unknown>, shared: SharedRates | undefined): void {
    this.shared = shared;
    this.queue.add(call);
    void this.startCalls();
  }

  remove(call: () => Promise<unknown>): void {
    this.queue.delete(call);
  }

  async pause(askedMs: number): Promise<void> {
    const ms = Math.min(askedMs, LONGEST_PAUSE_MS);
    this.freeAt = Math.max(this.freeAt, performance.now() + ms);
    this.reservation.count = 0;
    await this.shared?.pause(this.limits.name, ms).catch(() => {});
  }

  private async startCalls(): Promise<void> {
    if (this.isStarting) return;
    this.isStarting = true;

    while (this.queue.size > 0 && this.active < this.limits.concurrency) {
      const { count, from, until } = this.reservation;
      const now = performance.now();

      if (count === 0 || now > until) await this.reserve();
      else if (now < from) await sleep(Math.min(from - now, LONGEST_PAUSE_MS), undefined, { ref: false });
      else this.startNext();
    }
    this.isStarting = false;
  }

  /** While the database is away, it keeps to the rate by itself. */
  private async reserve(): Promise<void> {
    const { name, intervalMs = 0 } = this.limits;
    const count = intervalMs ? Math.min(this.queue.size, Math.ceil(RESERVED_MS / intervalMs)) : Number.MAX_SAFE_INTEGER;
    const waitMs = (await this.shared?.reserve(name, count * intervalMs).catch(() => 0)) ?? 0;

    const from = Math.max(performance.now() + waitMs, this.freeAt);
    this.freeAt = from + count * intervalMs;
    this.reservation = {
      count,
      from,
      until: intervalMs ? this.freeAt - intervalMs + RESERVED_MS : from + PAUSE_CHECK_MS,
    };
  }

  private startNext(): void {
    const [call] = this.queue as unknown as [() => Promise<unknown>];
    this.queue.delete(call);
    this.reservation.count--;
    this.reservation.from += this.limits.intervalMs ?? 0;

    this.active++;
    void call().then(() => {
      this.active--;
      return this.startCalls();
    });
  }
}
