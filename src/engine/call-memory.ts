import type { Limiter, SharedRates } from '../connections/limiter.js';
import type { SourceRow } from '../source/source-row.js';
import type { Value } from '../values/value.js';

/** One try of a script, an HTTP request or a seek in another database. Times are by `performance.now()`. */
export class Call {
  state: 'waiting' | 'running' | 'ended' | 'withdrawn' = 'waiting';
  endedAt = 0;
  /** It never rejects. */
  readonly done: Promise<void>;
  private ending: { readonly result: Value } | { readonly error: unknown } | undefined;
  private resolve = (): void => {};
  private timer: NodeJS.Timeout | undefined;

  /** @param inputs what it was made from. A run of the row that has other inputs cannot use its result. */
  constructor(
    readonly inputs: string,
    private readonly work: () => Promise<Value>,
    private readonly limiter: Limiter | undefined,
  ) {
    this.done = new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  start(delayMs: number, rates: SharedRates | undefined): void {
    if (delayMs > 0) this.timer = setTimeout(() => this.start(0, rates), Math.min(delayMs, 2 ** 31 - 1));
    else if (this.limiter) this.limiter.add(this.run, rates);
    else void this.run();
  }

  /** Does nothing to a call that has begun. */
  withdraw(): void {
    if (this.state !== 'waiting') return;

    this.state = 'withdrawn';
    clearTimeout(this.timer);
    this.limiter?.remove(this.run);
    this.resolve();
  }

  get error(): unknown {
    return this.ending && 'error' in this.ending ? this.ending.error : undefined;
  }

  /** Throws what the call threw. */
  result(): Value {
    if (this.ending && 'result' in this.ending) return this.ending.result;
    throw this.ending?.error;
  }

  private readonly run = async (): Promise<void> => {
    this.state = 'running';
    try {
      this.ending = { result: await this.work() };
    } catch (error) {
      this.ending = { error };
    }
    this.state = 'ended';
    this.endedAt = performance.now();
    this.resolve();
  };
}

/** What a row has called in runs that did not count, so that its next run need not call again. */
interface CallMemory {
  /** By attempt, step, iteration and try. */
  readonly calls: Map<string, Call>;
  /** By slot: variables such as a `UUID()` that a call has sent, and that must keep their values. */
  readonly variables: Map<number | string, Value>;
}

const memories = new WeakMap<SourceRow, CallMemory>();

export function callMemoryOf(source: SourceRow): CallMemory {
  const memory = memories.get(source) ?? { calls: new Map(), variables: new Map() };
  memories.set(source, memory);
  return memory;
}

export function callsOf(source: SourceRow): Call[] {
  return [...(memories.get(source)?.calls.values() ?? [])];
}

export function sentVariable(source: SourceRow, slot: number): Value | undefined {
  return memories.get(source)?.variables.get(slot);
}

/** Takes back the calls that have not begun. The row's next run makes them anew. */
export function dropWaitingCalls(source: SourceRow): void {
  const calls = memories.get(source)?.calls;

  for (const [place, call] of calls ?? []) {
    call.withdraw();
    if (call.state === 'withdrawn') calls?.delete(place);
  }
}

/** Call it once a run of the row counts. */
export function forgetCalls(source: SourceRow): void {
  memories.delete(source);
}
