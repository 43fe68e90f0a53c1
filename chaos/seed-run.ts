import { setTimeout as sleep } from 'node:timers/promises';
import { type Pick, seededPick } from '../bench/workloads/sample-data.js';
import type { BrokerKind } from '../test/support/producer.js';
import { makePayments, type Payment, withDuplicates } from './bank/payments.js';
import { type Fault, planFaults, planUpgrade } from './faults.js';
import { countQueued, publish } from './queues.js';
import { type Stage, withStage } from './stage.js';
import { type Breach, countWaiting, judge } from './verdict.js';

/** With no fault at work, this long without progress is a breach. */
const STALL_MS = 60_000;
const MOST_AT_ONCE = 4;
const LOOKAHEAD = 30;
const BATCH_SIZES = [250, 500, 1000];

export interface SeedOptions {
  readonly seed: number;
  readonly broker: BrokerKind;
  readonly messages: number;
  readonly faults: number;
  /** The longest that a fault waits for work to resume after the one before. */
  readonly patienceMs: number;
  readonly nodes: number;
  readonly cliPath: string;
  /** If given, the workers start on this build, and are upgraded before the other faults. */
  readonly releasedCli: string | undefined;
  report(event: string): void;
}

export interface SeedResult {
  readonly faults: number;
  /** Those that struck just as a worker was seen to write. */
  readonly amidWork: number;
  readonly breaches: readonly Breach[];
  /** By worker process. */
  readonly logs: readonly string[];
}

/** The seed decides the messages, the batch size, and the faults. It cannot decide the timing. */
export function runSeed(options: SeedOptions): Promise<SeedResult> {
  const pick = seededPick(options.seed);
  const env = { LOG_LEVEL: 'debug', ROWGATE_BATCH_SIZE: String(BATCH_SIZES[pick(BATCH_SIZES.length) - 1]) };

  return withStage({ ...options, worker: { env, cliPath: options.cliPath } }, (stage) =>
    new SeedRun(stage, pick, options).run(),
  );
}

class SeedRun {
  /** The fault of each target, while it lasts. */
  private readonly underWay = new Map<object, Promise<void>>();
  private readonly mishaps: string[] = [];
  private struck = 0;
  private amidWork = 0;

  constructor(
    private readonly stage: Stage,
    private readonly pick: Pick,
    private readonly options: SeedOptions,
  ) {}

  async run(): Promise<SeedResult> {
    const { stage, pick, options, mishaps } = this;
    const upgrade = options.releasedCli ? planUpgrade(stage, pick) : [];
    const faults = planFaults(stage, pick, options.faults);
    const sent = makePayments(pick, options.messages);
    const payments = sent.flatMap((payment) => (payment.fee ? [payment, payment.fee] : [payment]));

    for (const post of stage.posts) await post.start(options.releasedCli);
    await Promise.all(stage.posts.map(({ worker }) => worker.untilReady()));

    const messages = withDuplicates(pick, sent);
    const share = Math.ceil(messages.length / (upgrade.length + faults.length));
    await this.feed(messages, share, upgrade);
    // Only now, because the released build deadlocks with it.
    stage.application.start(seededPick(options.seed + 1));
    await this.feed(messages, share, faults);
    options.report('the faults are over');

    await this.untilSettled(payments.length);
    await stage.application.stop();
    // One that has only just started would not yet hear the signal.
    await Promise.all(stage.posts.map(({ worker }) => worker.untilReady().then(worker.stop)));
    options.report('the workers have stopped');

    const breaches = await judge(stage, payments);
    if (mishaps.length > 0) breaches.unshift({ claim: 'work resumes with no operator', cases: mishaps });

    const logs = stage.posts.flatMap(({ name, processes }) => processes.map(({ output }) => `${name}\n${output}`));
    return { faults: this.struck, amidWork: this.amidWork, breaches, logs };
  }

  /** Publishes the messages of a few faults, and lets those strike while the workers are busy with them. */
  private async feed(messages: readonly Payment[], share: number, faults: readonly Fault[]): Promise<void> {
    const { stage, pick } = this;
    const waiting = [...faults];

    while (waiting.length > 0) {
      const count = Math.min(pick(MOST_AT_ONCE), waiting.length);
      const published = this.struck * share;

      await Promise.all([this.underWay.get(stage.broker), this.underWay.get(stage.postgres)]);
      const written = await this.countWritten();
      await publish(stage, messages.slice(published, published + count * share));
      const isBusy = await this.untilBusy(written);

      for (let left = count; left > 0; left--) {
        await sleep(pick(20));
        if (!(await this.strikeNext(waiting)) && isBusy) this.amidWork++;
      }
    }
    await Promise.all(this.underWay.values());
  }

  /** A fault whose target is taken lets some of those behind it go first. Resolves to whether all had to wait. */
  private async strikeNext(waiting: Fault[]): Promise<boolean> {
    for (let hasWaited = false; ; hasWaited = true) {
      const isFree = ({ targets }: Fault) => !targets.some((target) => this.underWay.has(target));
      const index = waiting.slice(0, LOOKAHEAD).findIndex(isFree);

      if (index >= 0) {
        this.strike(waiting.splice(index, 1)[0] as Fault);
        return hasWaited;
      }
      await Promise.race(this.underWay.values());
    }
  }

  private strike({ name, targets, strike }: Fault): void {
    this.options.report(name);
    this.struck++;

    const striking = strike()
      .catch((error: Error) => void this.mishaps.push(`${name}: ${error.message}`))
      .finally(() => {
        for (const target of targets) this.underWay.delete(target);
      });
    for (const target of targets) this.underWay.set(target, striking);
  }

  /** Waits until a movement is being written, or patience runs out. */
  private async untilBusy(writtenBefore: number): Promise<boolean> {
    const deadline = performance.now() + this.options.patienceMs;

    for (; performance.now() < deadline; await sleep(15)) {
      if ((await this.countWritten()) > writtenBefore) return true;
    }
    return false;
  }

  private async untilSettled(payments: number): Promise<void> {
    const { stage } = this;
    let last = { settled: 0, at: performance.now() };

    for (; performance.now() - last.at < STALL_MS; await sleep(500)) {
      const settled = await this.count(`select count(*) from rowgate.messages where status in ('succeeded', 'dead')`);
      if (settled >= payments && (await countWaiting(stage)) + (await countQueued(stage)) === 0) return;
      if (settled > last.settled) last = { settled, at: performance.now() };
    }
    this.mishaps.push(`nothing has moved for ${STALL_MS / 1000} s, with ${last.settled} of ${payments} settled`);
  }

  /** A sequence also shows the work of transactions that are still open. */
  private countWritten(): Promise<number> {
    return this.count('select last_value from movements_id_seq');
  }

  private async count(query: string): Promise<number> {
    return Number((await this.stage.rows(query))[0]?.[0]);
  }
}
