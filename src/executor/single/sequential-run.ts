import type { Step } from '../../definition/step.js';
import { NOTHING, type Operation, type Reply, TimedOut, type Wait } from '../../engine/requests.js';
import { decode } from '../decode.js';
import type { Element } from '../encode.js';
import { sameTexts } from '../encode.js';
import type { Group } from '../group.js';
import type { GroupRow } from '../group-row.js';
import { WrongAssumption } from '../in-flight.js';
import type { Answer } from '../send.js';
import { stepFailureOf } from '../step-failure.js';
import { CallsPending } from '../waiter.js';
import { lookupsAfter } from './prefetch.js';

const ASSUMED: Reply = { ...NOTHING, count: 1, wrote: true };
/** The most operations that a row gets ahead of Postgres by. */
const MOST_ASSUMED = 500;

/** Runs a group's rows one after another. A statement whose result nothing reads is not waited for. */
export class SequentialRun {
  private last: Promise<unknown> = Promise.resolve();
  private assumed = 0;
  private sent = 0;
  /** The waits that are over before the first row takes its turn. */
  private awaited: ReadonlySet<Wait> = new Set();
  /** The earliest statement that has failed. Those behind it fail only because it has. */
  private failed: { number: number; member: GroupRow; step: Step | undefined; error: unknown } | undefined;
  /** Inserts of one step in a loop, kept back to share a statement while the row only reads other tables. */
  private kept: { step: Step; operations: (readonly Element[])[] } | undefined;

  /** Lookups that were sent before the row asked for them. They hold until it does anything else. */
  private readonly prefetched = new Map<
    Step,
    { elements: readonly Element[]; answers: Promise<Answer[] | undefined> }
  >();

  constructor(private readonly group: Group) {}

  async run(): Promise<void> {
    const { group } = this;
    const { session, members } = group;

    // Scripts that come before any statement start now, and so run side by side.
    for (const member of members) member.advance();
    const waits = members.flatMap(({ request }) => (request?.kind === 'wait' ? [request] : []));
    if (waits.length > 0 && !(await session.waiter.waitFor(waits))) throw new CallsPending();
    this.awaited = new Set(waits);

    for (const member of members) {
      await this.runRow(member);
      group.check(member);
      if (this.failed || group.aborted) break;
    }

    // A unit that is isolated is alone in its group, and its constraints wait until here.
    const { defers, isolatesRows } = session.plan;
    if (defers && isolatesRows && group.hasStatements) {
      this.follow(members[0] as GroupRow, undefined, session.checkDeferred(group.trails ? 'commit' : 'goOn'));
    }

    if (group.trails && !this.failed && !group.aborted) {
      return session.trail(
        this.last.then(() => {
          if (this.blameFailure()) throw new WrongAssumption();
        }),
      );
    }
    session.planCheck.expectEnd();
    await this.last;
    this.blameFailure();
  }

  /** False if no statement has failed. Throws an error that is not its row's. */
  private blameFailure(): boolean {
    if (!this.failed) return false;

    const { member, step, error } = this.failed;
    const failure = stepFailureOf(this.group.session, step, error);
    if (failure instanceof TimedOut) throw error;
    this.group.blame(member, failure);
    return true;
  }

  private async runRow(member: GroupRow): Promise<void> {
    const { session } = this.group;

    for (let { request } = member; request && !this.failed; { request } = member) {
      const stepPlan = session.plan.steps[request.step.slot];
      if (request.kind !== 'find' || (request.step.kind === 'seek' && (stepPlan?.writes || stepPlan?.changesState))) {
        this.prefetched.clear();
        session.inFlight.sendPostponed();
      }

      if (request.kind === 'wait') {
        if (!this.awaited.has(request) && !(await session.waiter.waitFor([request]))) throw new CallsPending();
        member.advance();
      } else if (stepPlan?.isResultUnused) {
        this.sendAssuming(member, request);
        member.advance(ASSUMED);
        if (++this.assumed % MOST_ASSUMED === 0) await this.sendKept(member);
      } else {
        if (!this.readsOnly(request)) this.sendKept(member);
        const asking = this.ask(member, request);
        session.inFlight.sendPostponed();
        const answers = await asking;
        if (answers) member.advance(decode(session.plan, request, answers[0] as Answer));
      }
    }
    this.sendKept(member);

    const { trail } = member.row;
    this.prefetched.clear();
    if (trail.length <= session.plan.type.steps.length) session.history.notePath(trail.map(({ step }) => step));
  }

  private ask(member: GroupRow, { kind, step }: Operation): Promise<Answer[] | undefined> {
    const { session } = this.group;
    const known = this.prefetched.get(step);
    this.prefetched.delete(step);
    if (known && sameTexts(known.elements[0]?.texts ?? [], member.elements)) return known.answers;

    const answers = this.send(member, step, [member.elements]);
    const isBeforeWrite = kind === 'find' && step.kind !== 'seek';
    if (isBeforeWrite || this.prefetched.size > 0 || this.kept) return answers;

    for (const [later, elements] of lookupsAfter(session, member.row, step)) {
      this.prefetched.set(later, { elements, answers: this.send(member, later, [elements]) });
    }
    return answers;
  }

  private sendAssuming(member: GroupRow, { step }: Operation): void {
    const { singleReasons, steps } = this.group.session.plan;
    if (this.kept?.step !== step) this.sendKept(member);

    this.kept ??= { step, operations: [] };
    this.kept.operations.push(member.elements);
    if (singleReasons.length > 0 || !steps[step.slot]?.countsWrites) this.sendKept(member);
  }

  /** It looks at a table that the type never writes. */
  private readsOnly({ step }: Operation): boolean {
    return step.kind === 'seek' && !this.group.session.plan.steps[step.slot]?.order;
  }

  private sendKept(member: GroupRow): Promise<unknown> {
    if (this.kept) this.send(member, this.kept.step, this.kept.operations);
    this.kept = undefined;
    return this.last;
  }

  private send(
    member: GroupRow,
    step: Step,
    operations: readonly (readonly Element[])[],
  ): Promise<Answer[] | undefined> {
    this.group.save();
    return this.follow(member, step, this.group.session.send(operations));
  }

  /** Undefined if it failed. */
  private follow<Result>(member: GroupRow, step: Step | undefined, sent: Promise<Result>): Promise<Result | undefined> {
    const number = this.sent++;
    const answered = sent.catch((error: unknown) => {
      if (!this.failed || number < this.failed.number) this.failed = { number, member, step, error };
      return undefined;
    });
    this.last = this.last.then(() => answered);
    return answered;
  }
}
