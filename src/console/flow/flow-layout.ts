import type { RuleDescription, StepDescription } from '../../admin/types/describe-type.js';

export const NODE = { width: 220, height: 48, gap: 30 };
export const EXIT = { width: 190, height: 20, gap: 4 };
export const TERMINAL_HEIGHT = 24;
const FRAME = 12;
const LANE = 14;

/** The outcomes of one step that lead to the same place. */
export interface Way {
  readonly label: string;
  readonly outcomes: readonly string[];
  readonly rule: RuleDescription;
}

export interface PlacedStep {
  readonly step: StepDescription;
  readonly y: number;
  /** How many loops it is in. */
  readonly depth: number;
  /** For a loop, where its frame ends. */
  readonly bottom: number;
  /** Ways that leave the list of steps. */
  readonly exits: readonly Way[];
  readonly jumps: readonly (Way & { readonly lane: number })[];
}

/** Steps stand in one column, in the order of the file. Jumps go down its left side, and exits leave to the right. */
export function layOut(steps: readonly StepDescription[]) {
  const placed: PlacedStep[] = [];
  let y = TERMINAL_HEIGHT + NODE.gap;
  let lanes = 0;

  function place(step: StepDescription, depth: number): void {
    const ways = waysOf(step);
    const exits = ways.filter(({ rule }) => rule.action !== 'continue' && rule.action !== 'goto');
    const jumps = ways.filter(({ rule }) => rule.action === 'goto').map((way) => ({ ...way, lane: lanes++ % 6 }));
    const node = { step, y, depth, bottom: 0, exits, jumps };

    placed.push(node);
    y += Math.max(NODE.height, exits.length * (EXIT.height + EXIT.gap)) + NODE.gap;
    for (const inner of step.steps) place(inner, depth + 1);
    node.bottom = y - NODE.gap + FRAME;
    if (step.steps.length > 0) y += FRAME;
  }

  for (const step of steps) place(step, 0);

  const deepest = Math.max(0, ...placed.map(({ depth }) => depth));
  const margin = deepest * FRAME;
  const left = margin + (lanes > 0 ? 44 + Math.min(lanes, 6) * LANE : 2);
  const exitLeft = left + NODE.width + margin + 18;

  return {
    placed,
    left,
    exitLeft,
    endY: y,
    width: exitLeft + EXIT.width + 2,
    height: y + TERMINAL_HEIGHT + 2,
    laneX: (lane: number) => left - margin - 40 - lane * LANE,
    frameInset: (depth: number) => (deepest - depth) * FRAME,
  };
}

export type FlowLayout = ReturnType<typeof layOut>;

/** @param isAlike whether two outcomes belong together; by default, where they lead to the same place */
export function waysOf(step: StepDescription, isAlike = leadAlike): Way[] {
  const firsts = step.rules.filter((rule) => step.rules.find((other) => isAlike(rule, other)) === rule);

  return firsts.map((rule) => {
    const outcomes = step.rules.filter((other) => isAlike(rule, other)).map(({ outcome }) => outcome);
    return { rule, outcomes, label: outcomes.join(', ').replace('zero, one, many', 'success') };
  });
}

function leadAlike(one: RuleDescription, other: RuleDescription): boolean {
  return one.action === other.action && one.target === other.target && !one.log === !other.log;
}
