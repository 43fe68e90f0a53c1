import type { Problem } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import { type Action, isTableStep, type OutcomeRule, type Step } from '../definition/step.js';
import type { SteeringFormula } from '../formula/compile.js';
import type { Outcome, Reads } from '../formula/formula.js';
import { memoize } from '../util/memoize.js';

const ENDS_WITH_RETRY = /ENDJOB\s*\(\s*['"]retry/i;

/** What is allowed in a type, and is almost surely not what its writer meant. */
export function warningsOf(type: MessageType): Problem[] {
  const graph = new FlowGraph(type);
  const reached = graph.reachedFrom(before(type.steps[0] as Step));

  return type.allSteps.flatMap((step) => {
    const messages = reached.has(before(step))
      ? [...readsTooEarly(type, graph, step), ...commitsAfterSeek(type, graph, step), ...waitsOnOwnKey(type, step)]
      : [`No row can reach step "${step.name}": every way before it jumps over it or stops.`];
    return messages.map((message) => ({ location: step.location, message }));
  });
}

function readsTooEarly(type: MessageType, graph: FlowGraph, step: Step): string[] {
  const logs = Object.values(step.outcomes).flatMap(({ log }) => (typeof log === 'boolean' ? [] : log.reads));
  const notRun = (reads: Reads | undefined, point: Point) =>
    stepsIn(type, reads).filter((other) => !graph.reachedFrom(after(other)).has(point));

  const others = new Set([
    ...notRun(step.when?.reads, before(step)),
    ...notRun(step.reads, step.kind === 'use' ? after(step) : before(step)),
    ...logs.flatMap((reads) => notRun(reads, after(step))),
  ]);
  return [...others].map(
    ({ name }) => `Step "${step.name}" reads $${name}, which cannot have run by then, and so is always NULL.`,
  );
}

function commitsAfterSeek(type: MessageType, graph: FlowGraph, write: Step): string[] {
  if (!isTableStep(write) || write.kind === 'seek') return [];

  return type.allSteps.flatMap((seek) => {
    if (seek.kind !== 'seek' || !sameTable(seek, write)) return [];

    const edges = graph.commitsFrom(after(seek));
    const leadsToWrite = (to: Point) => graph.reachedFrom(to).has(before(write));
    // A loop that comes back to the seek looks again.
    const looksAgain = (to: Point) => graph.reachedFrom(to).has(before(seek));
    const committer = edges.find(({ to }) => leadsToWrite(to) && !looksAgain(to))?.committer;
    if (!committer) return [];

    return (
      `Step "${committer.name}" commits between the seek "${seek.name}" and the write "${write.name}", so another ` +
      `message can change ${write.table.name} in between. Commit after the write, or use an upsert or $target.`
    );
  });
}

function waitsOnOwnKey(type: MessageType, step: Step): string[] {
  if (!type.key) return [];

  const { action } = step.outcomes.zero;
  const missed = [
    ...(action.kind === 'endJob' && action.status === 'retry' ? [step] : []),
    ...(ENDS_WITH_RETRY.test(step.when?.text ?? '') ? stepsIn(type, step.when?.reads) : []),
  ];
  const adder = type.allSteps.find(
    (other) => (other.kind === 'insert' || other.kind === 'upsert') && missed.some((each) => sameTable(each, other)),
  );
  if (!adder) return [];

  return [
    `Step "${step.name}" retries until a row arrives that this type adds itself, in "${adder.name}". If the message ` +
      'that adds it has the same "key", it waits behind this one until this one is a dead letter.',
  ];
}

function stepsIn(type: MessageType, reads: Reads | undefined): Step[] {
  return [...(reads?.steps.keys() ?? [])].flatMap((slot) => type.allSteps[slot] ?? []);
}

function sameTable(first: Step, second: Step): boolean {
  if (!isTableStep(first) || !isTableStep(second)) return false;
  return first.table.name === second.table.name && first.table.schema === second.table.schema;
}

/** A moment in a row's flow: before a step's `when`, or once the step has its outcome. */
type Point = `${'before' | 'after'} ${number}`;

interface Edge {
  readonly to: Point;
  /** The step whose outcome commits on this way. */
  readonly committer?: Step | undefined;
}

const before = (step: Step): Point => `before ${step.slot}`;
const after = (step: Step): Point => `after ${step.slot}`;

/** Every way that a row could take. It has no way into a loop's next element, which forgets the last one's steps. */
class FlowGraph {
  private readonly edges = new Map<Point, Edge[]>();
  private readonly committing: (Edge & { readonly from: Point })[] = [];

  constructor(private readonly type: MessageType) {
    this.addList(type.steps, undefined);
  }

  /** The points that a row can come to from this one, itself included. */
  readonly reachedFrom = memoize((start: Point): ReadonlySet<Point> => {
    const reached = new Set([start]);
    for (const point of reached) for (const { to } of this.edgesFrom(point)) reached.add(to);
    return reached;
  });

  /** The edges that commit, of those that a row can come to from this point. */
  commitsFrom(start: Point): readonly Edge[] {
    const reached = this.reachedFrom(start);
    return this.committing.filter(({ from }) => reached.has(from));
  }

  private edgesFrom(point: Point): readonly Edge[] {
    return this.edges.get(point) ?? [];
  }

  private addList(steps: readonly Step[], end: Point | undefined): void {
    const at = (index: number) => (steps[index] ? before(steps[index]) : end);

    for (const [index, step] of steps.entries()) {
      const follow = (action: Action) => {
        if (action.kind === 'goto') return at(action.stepIndex);
        return action.kind === 'continue' ? at(index + 1) : action.kind === 'nextItem' ? end : undefined;
      };

      this.add(before(step), after(step));
      if (step.when) this.add(before(step), at(index + 1));
      for (const { step: target } of (step.when as SteeringFormula | undefined)?.jumps ?? []) {
        this.add(
          before(step),
          at(typeof target === 'number' ? target - 1 : steps.findIndex(({ name }) => name === target)),
        );
      }

      for (const rule of outcomesOf(step).map((outcome) => step.outcomes[outcome])) {
        this.add(after(step), follow(rule.action), this.commits(step, rule) ? step : undefined);
      }

      if ('steps' in step) {
        this.add(before(step), step.steps[0] && before(step.steps[0]));
        this.addList(step.steps, after(step));
      }
    }
  }

  /** With `commit: step`, a step that only reads has nothing to commit, and keeps its locks. */
  private commits({ kind }: Step, { transaction }: OutcomeRule): boolean {
    if (transaction !== 'none') return transaction === 'commit';
    return this.type.commit === 'step' && !['seek', 'remoteSeek', 'script', 'http', 'forEach', 'use'].includes(kind);
  }

  private add(from: Point, to: Point | undefined, committer?: Step): void {
    if (to) this.edges.set(from, [...this.edgesFrom(from), { to, committer }]);
    if (to && committer) this.committing.push({ from, to, committer });
  }
}

function outcomesOf(step: Step): Outcome[] {
  const writesOne = step.kind === 'insert' || step.kind === 'publish' || step.kind === 'use';
  const zero = !writesOne && !(step.kind === 'upsert' && !step.onlyIf);
  const many = 'multiple' in step ? step.multiple : !writesOne && !('limit' in step && step.limit === 1);

  return ['failure', 'one', ...(zero ? ['zero' as const] : []), ...(many ? ['many' as const] : [])];
}
