import type { Step } from '../definition/step.js';
import { NOTHING, type Operation, type Reply, TimedOut } from '../engine/requests.js';
import { decode } from './decode.js';
import { type Element, sameTexts } from './encode.js';
import { failureOf } from './failure.js';
import type { Group } from './group.js';
import { isLastSeenWrite, isRead, keepsReads, noteTrail, readsAfter } from './read-ahead.js';
import type { Runner } from './runner.js';
import type { Answer } from './send.js';

const UNSEEN: Reply = { ...NOTHING, count: 1, wrote: true };
/** The most operations that a row gets ahead of Postgres by. */
const MOST_UNSEEN = 500;

interface ReadSent {
  readonly runner: Runner;
  readonly elements: readonly Element[];
  readonly answers: Promise<Answer[] | undefined>;
}

/** Runs a group's rows one after another. A statement whose result nothing reads is not waited for. */
export class InTurn {
  private last: Promise<unknown> = Promise.resolve();
  private unseen = 0;
  private trouble: { runner: Runner; step: Step; error: unknown } | undefined;
  /** Inserts of one step in a loop, kept back to share a statement while the row only reads other tables. */
  private kept: { step: Step; operations: (readonly Element[])[] } | undefined;
  /** Reads that were sent before a row asked for them, by slot. They hold until a write that they could see. */
  private readonly ahead = new Map<number, ReadSent>();

  constructor(private readonly group: Group) {}

  async run(): Promise<void> {
    const { group } = this;
    const { session, runners } = group;

    // Scripts that come before any statement start now, and so run side by side.
    for (const runner of runners) runner.advance();
    const waits = runners.flatMap(({ request }) => (request?.kind === 'wait' ? [request.until] : []));
    if (waits.length > 0) await session.outlast(Promise.all(waits));

    for (const runner of runners) {
      await this.runRow(runner);
      group.check(runner);
      if (this.trouble || group.spoiled) break;
    }

    await this.last;
    if (!this.trouble) return;

    const { runner, step, error } = this.trouble;
    if (failureOf(session, step, error) instanceof TimedOut) throw error;
    group.blame(runner);
  }

  private async runRow(runner: Runner): Promise<void> {
    const { session } = this.group;

    for (let { request } = runner; request && !this.trouble; { request } = runner) {
      const holds =
        request.kind !== 'wait' && (isRead(session.plan, request) || keepsReads(session.plan, request.step));
      if (!holds) this.ahead.clear();

      if (request.kind === 'wait') {
        await session.outlast(request.until);
        runner.advance();
      } else if (session.plan.steps[request.step.slot]?.blind) {
        this.sendUnseen(runner, request);
        runner.advance(UNSEEN);
        if (++this.unseen % MOST_UNSEEN === 0) await this.sendKept(runner);
      } else {
        if (!this.readsOnly(request)) this.sendKept(runner);
        const answers = await this.ask(runner, request);
        if (answers) runner.advance(decode(session.plan, request, answers[0] as Answer));
      }
    }
    this.sendKept(runner);
    for (const [slot, read] of this.ahead) if (read.runner === runner) this.ahead.delete(slot);
    noteTrail(session.plan, runner.row);
  }

  private ask(runner: Runner, operation: Operation): Promise<Answer[] | undefined> {
    const { plan } = this.group.session;
    const { step } = operation;
    const known = this.ahead.get(step.slot);
    this.ahead.delete(step.slot);
    if (known?.runner === runner && sameTexts(known.elements[0]?.texts ?? [], runner.elements)) return known.answers;

    const answers = this.send(runner, step, [runner.elements]);
    if (this.ahead.size > 0 || this.kept) return answers;

    if (isRead(plan, operation)) this.sendAhead(runner, readsAfter(plan, runner.row, step));
    else if (isLastSeenWrite(plan, step)) this.startNext(runner);
    return answers;
  }

  /** Postgres looks things up for the next row while the worker finishes this one. */
  private startNext({ index }: Runner): void {
    const { runners, session } = this.group;
    const next = runners[index + 1];
    if (next?.request?.kind !== 'find') return;

    const { step } = next.request;
    this.sendAhead(next, [[step.slot, next.elements], ...readsAfter(session.plan, next.row, step)]);
  }

  private sendAhead(runner: Runner, reads: Iterable<readonly [number, readonly Element[]]>): void {
    for (const [slot, elements] of reads) {
      const step = this.group.session.plan.type.allSteps[slot] as Step;
      this.ahead.set(slot, { runner, elements, answers: this.send(runner, step, [elements]) });
    }
  }

  private sendUnseen(runner: Runner, { step }: Operation): void {
    if (this.kept?.step !== step) this.sendKept(runner);
    this.kept ??= { step, operations: [] };
    this.kept.operations.push(runner.elements);

    if (this.group.session.plan.runsUserCode || this.group.session.plan.rowByRow.length > 0) this.sendKept(runner);
  }

  /** It looks at a table that the type never writes. */
  private readsOnly({ step }: Operation): boolean {
    const stepPlan = this.group.session.plan.steps[step.slot];
    return step.kind === 'seek' && stepPlan?.kind === 'table' && !stepPlan.order;
  }

  private sendKept(runner: Runner): Promise<unknown> {
    if (this.kept) this.send(runner, this.kept.step, this.kept.operations);
    this.kept = undefined;
    return this.last;
  }

  /** Undefined if it failed. */
  private send(runner: Runner, step: Step, operations: readonly (readonly Element[])[]): Promise<Answer[] | undefined> {
    this.group.save();
    const answered = this.group.session.send(operations).catch((error: unknown) => {
      this.trouble ??= { runner, step, error };
      return undefined;
    });

    this.last = answered;
    return answered;
  }
}
