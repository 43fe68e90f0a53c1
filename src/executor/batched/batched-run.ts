import type { Reply, Wait } from '../../engine/requests.js';
import type { Plan } from '../../plan/plan.js';
import type { Group } from '../group.js';
import type { GroupRow } from '../group-row.js';
import { CallsPending } from '../waiter.js';
import { KeyScheduler } from './key-scheduler.js';
import { hasFailingStep, type SharedStatement, share } from './shared-statement.js';
import { inOrder, SLICE_ROWS, Slice } from './slice.js';

const MOST_SLICES = 3;

/** What one slice waits for. */
interface Round {
  readonly slice: Slice;
  readonly slot: number;
  readonly statement: SharedStatement | undefined;
  /** Rows that wait for a script or a delay. */
  readonly waits: readonly GroupRow[];
}

/** Takes a group's rows through their steps side by side: the earliest step that any row waits at goes next, for all. */
export class BatchedRun {
  private readonly plan: Plan;
  private readonly keys: KeyScheduler;
  private readonly slices: Slice[] = [];
  private readonly sliceRows: number;
  private readonly rounds: Round[] = [];
  /** An aborted group goes on up to this step, to find the other rows that have the same fault. */
  private lastSlot = Number.POSITIVE_INFINITY;
  private hasPendingCalls = false;

  constructor(private readonly group: Group) {
    const { members, session } = group;
    this.plan = session.plan;
    this.keys = new KeyScheduler(group);

    // The search for a failing row needs the connection to itself. And each slice would open the partitions again.
    const isWhole = hasFailingStep(session) || this.plan.spansPartitions;
    const count = isWhole ? 1 : Math.min(Math.ceil(members.length / SLICE_ROWS), MOST_SLICES);
    this.sliceRows = Math.ceil(members.length / count);
    for (let first = 0; first < members.length; first += this.sliceRows) {
      this.slices.push(new Slice(members.slice(first, first + this.sliceRows), this.plan.type.allSteps.length));
    }
  }

  /** Gives the first row that ran out of order, if one did. */
  async run(): Promise<GroupRow | undefined> {
    const { group, keys, rounds } = this;

    try {
      for (this.dispatch(); rounds.length > 0 && !keys.tooEarly; this.dispatch()) {
        if (!(await this.finish(rounds.shift() as Round))) return undefined;
      }
    } finally {
      await Promise.allSettled(rounds.map(({ statement }) => statement?.sent));
    }

    if (this.hasPendingCalls) throw new CallsPending();
    if (keys.tooEarly) group.aborted = true;
    return keys.tooEarly;
  }

  /** Gives each idle slice its next round. */
  private dispatch(): void {
    for (const slice of this.slices) {
      if (!slice.started) this.start(slice);
      while (slice.busyAt === undefined && this.mayTake(slice, slice.nextSlot)) this.begin(slice, slice.nextSlot);
    }
  }

  private start(slice: Slice): void {
    slice.started = true;
    this.keys.claimAhead(slice.members);
    for (const member of slice.members) this.advance(member);
  }

  private mayTake(slice: Slice, slot: number): boolean {
    const { keys } = this;
    if (slot === Number.POSITIVE_INFINITY || slot > this.lastSlot || keys.tooEarly) return false;
    if (this.rounds.length === 0) return true;

    for (const other of this.slices) {
      // Rows that are held up catch up first. They may want the same keys, and can share the statement.
      if (other.parked.some((count, at) => count > 0 && (keys.orderAt(at)?.lastSlot ?? slot) < slot)) return false;
      if (other === slice) break;
      if (keys.orderAt(slot) && other.isBehind(slot)) return false;
    }
    return true;
  }

  /** Sorts out the rows at one step: those that may go, those that an earlier row holds up, and repeats of a lookup. */
  private begin(slice: Slice, slot: number): void {
    const ready: GroupRow[] = [];
    const waits: GroupRow[] = [];

    for (let members = slice.take(slot); members.length > 0; members = slice.take(slot)) {
      for (const member of members) {
        const verdict = member.request?.kind === 'wait' ? 'wait' : this.keys.admit(member, slot);

        if (verdict === 'go') ready.push(member);
        else if (verdict === 'wait') waits.push(member);
        else if (verdict === 'parked') slice.parked[slot] = (slice.parked[slot] ?? 0) + 1;
        else this.advance(member, verdict);
      }
    }
    if (ready.length + waits.length === 0) return;

    const statement = ready.length > 0 ? share(this.group, inOrder(ready), this.slices.length === 1) : undefined;
    slice.busyAt = slot;
    this.rounds.push({ slice, slot, statement, waits });
  }

  /** False if its statement failed. */
  private async finish({ slice, slot, statement, waits }: Round): Promise<boolean> {
    const { group } = this;

    if (statement) {
      const answers = await statement.answers();
      if (!answers) return false;

      const replies = this.keys.replies(slot, statement.members, answers);
      for (let index = 0; index < replies.length; index++)
        this.advance(statement.members[index] as GroupRow, replies[index]);
    }

    if (waits.length > 0) {
      if (!(await group.session.waiter.waitFor(waits.map(({ request }) => request as Wait)))) {
        // The other rows go on up to this step, so that their calls start too.
        this.hasPendingCalls = true;
        this.lastSlot = Math.min(this.lastSlot, slot);
        return true;
      }
      for (const member of waits) this.advance(member);
    }

    slice.busyAt = undefined;
    if (group.aborted) this.lastSlot = Math.min(this.lastSlot, slot);
    return true;
  }

  private advance(member: GroupRow, reply?: Reply): void {
    member.advance(reply);
    this.group.check(member);
    this.keys.release(member, this.wake);
    if (member.request) this.sliceOf(member).add(member, member.request.step.slot);
  }

  private readonly wake = (member: GroupRow): void => {
    const slice = this.sliceOf(member);
    const slot = member.request?.step.slot as number;
    slice.parked[slot] = (slice.parked[slot] ?? 0) - 1;
    slice.add(member, slot);
  };

  private sliceOf({ index }: GroupRow): Slice {
    return this.slices[Math.floor(index / this.sliceRows)] as Slice;
  }
}
