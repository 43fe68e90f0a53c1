import type { SeekStep } from '../definition/step.js';
import { type Reply, TimedOut } from '../engine/requests.js';
import type { RemoteFinder } from '../engine/row-run.js';
import type { RemotePlan } from '../plan/plan.js';
import { isWriteRefused } from '../plan/remote-database.js';
import { classify, isPostgresError } from '../postgres/error-class.js';
import { type Value, ValueError } from '../values/value.js';
import { decode } from './decode.js';
import { type Element, encode } from './encode.js';
import { type Answer, send } from './send.js';

const MOST_SHARED = 4096;

interface Lookup {
  readonly elements: readonly Element[];
  readonly resolve: (reply: Reply) => void;
  readonly reject: (error: unknown) => void;
}

/** How many lookups share a statement, by step. It outlasts a plan, because an outage ends that. */
const shareSizes = new WeakMap<object, number>();

/** Runs one `seek` in another database. Lookups that are asked for in one go share a statement. */
export class RemoteSeeker implements RemoteFinder {
  private readonly step: SeekStep;
  private asked: Lookup[] = [];

  constructor(private readonly remote: RemotePlan) {
    this.step = remote.plan.type.steps[0] as SeekStep;
  }

  find(match: readonly Value[]): Promise<Reply> {
    const elements = encode(this.remote.plan, { kind: 'find', step: this.step, match });
    if (this.asked.length === 0) process.nextTick(() => void this.flush());
    return new Promise((resolve, reject) => this.asked.push({ elements, resolve, reject }));
  }

  private get shareSize(): number {
    return shareSizes.get(this.step.match) ?? MOST_SHARED;
  }

  private set shareSize(size: number) {
    shareSizes.set(this.step.match, Math.min(size, MOST_SHARED));
  }

  private async flush(): Promise<void> {
    const { asked } = this;
    this.asked = [];

    try {
      for (let first = 0; first < asked.length; ) {
        const share = asked.slice(first, first + this.shareSize);
        first += share.length;
        await this.answer(share);
      }
    } catch (error) {
      for (const { reject } of asked) reject(error);
    }
  }

  /** Settles each lookup, or throws what is the fault of none. */
  private async answer(lookups: readonly Lookup[]): Promise<void> {
    const { database, plan } = this.remote;
    const operations = lookups.map(({ elements }) => elements);
    const startedAt = performance.now();

    try {
      const answers = await database.read(plan.type.timezone, (link) => send(link, operations));
      const operation = { kind: 'find', step: this.step, match: [] } as const;
      for (const [index, { resolve }] of lookups.entries()) resolve(decode(plan, operation, answers[index] as Answer));
    } catch (error) {
      return this.answerFailed(lookups, error);
    }

    const isQuick = performance.now() - startedAt < database.connection.timeoutMs / 4;
    if (isQuick && lookups.length === this.shareSize) this.shareSize *= 2;
  }

  private async answerFailed(lookups: readonly Lookup[], error: unknown): Promise<void> {
    const { database } = this.remote;
    if (!isPostgresError(error)) throw error;
    if (isWriteRefused(error)) throw database.outage(error.message);

    const half = Math.ceil(lookups.length / 2);
    if (classify(error) === 'timeout') {
      const outage = database.outage(`a lookup took more than ${database.connection.timeoutMs} ms.`);
      this.shareSize = half;
      if (lookups.length === 1) lookups[0]?.reject(new TimedOut(outage.message));
      throw outage;
    }

    if (lookups.length === 1) return lookups[0]?.reject(new ValueError(error.message, error.code));
    await this.answer(lookups.slice(0, half));
    await this.answer(lookups.slice(half));
  }
}
