import type { MessageType } from '../../definition/message-type.js';
import type { Action, OutcomeRule, Step } from '../../definition/step.js';
import type { SteeringFormula } from '../../formula/compile.js';
import type { Outcome } from '../../formula/formula.js';

/** A moment in a row's flow: before a step's `when`, or once the step has its outcome. */
export type Point = `${'before' | 'after'} ${number}`;

export interface Edge {
  readonly to: Point;
  /** The step whose outcome commits on this way. */
  readonly committer?: Step | undefined;
}

export const before = (step: Step): Point => `before ${step.slot}`;
export const after = (step: Step): Point => `after ${step.slot}`;

/** Every way that a row could take. It has no way into a loop's next element, which forgets the last one's steps. */
export class FlowGraph {
  private readonly edges = new Map<Point, Edge[]>();
  private readonly reached = new Map<Point, Set<Point>>();

  constructor(private readonly type: MessageType) {
    this.addList(type.steps, undefined);
  }

  /** The points that a row can come to from this one, itself included. */
  reachedFrom(start: Point): ReadonlySet<Point> {
    const known = this.reached.get(start);
    if (known) return known;

    const reached = new Set([start]);
    for (const point of reached) for (const { to } of this.edgesFrom(point)) reached.add(to);
    this.reached.set(start, reached);
    return reached;
  }

  edgesFrom(point: Point): readonly Edge[] {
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
  }
}

function outcomesOf(step: Step): Outcome[] {
  const writesOne = step.kind === 'insert' || step.kind === 'publish' || step.kind === 'use';
  const zero = !writesOne && !(step.kind === 'upsert' && !step.onlyIf);
  const many = 'multiple' in step ? step.multiple : !writesOne && !('limit' in step && step.limit === 1);

  return ['failure', 'one', ...(zero ? ['zero' as const] : []), ...(many ? ['many' as const] : [])];
}
