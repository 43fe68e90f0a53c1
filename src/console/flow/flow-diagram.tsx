import { useMemo } from 'react';
import type { RuleDescription, StepDescription } from '../../admin/types/describe-type.js';
import { Diagram } from '../diagram/diagram.js';
import type { Graph, GraphEdge, GraphNode, NodeLine } from '../diagram/graph.js';
import { type Tone, toneOf } from '../parts/badge.js';
import { type ListedStep, type Mark, marksOf, type Path } from './marks.js';
import { type Way, waysOf } from './ways.js';

// A step's name has no space, so these ids are free.
export const BEGIN = 'each row';
export const END = 'row done';
export const OUTCOME = 'Outcome: ';
const frameOf = (loop: string | undefined) => loop && `loop ${loop}`;

export function FlowDiagram({ steps, path }: { steps: readonly StepDescription[]; path?: Path | undefined }) {
  const graph = useMemo(() => flowGraph(steps, path), [steps, path]);
  const way = path?.steps.map(({ step, outcome }) => `${step}: ${outcome}`).join(', ');

  return <Diagram graph={graph} label={way ? `The row's path. ${way}` : 'Flow diagram'} />;
}

/** A node for each step, whose id is the step's name, with the way that one row took if that is given. */
export function flowGraph(steps: readonly StepDescription[], path?: Path): Graph {
  const listed = listSteps(steps, []);
  const marks = marksOf(listed, path);
  const markAt = (index: number) => marks[index] as Mark;
  const terminal = (id: string, name: string, isOn: boolean): GraphNode => {
    return { id, name, lines: [], isTerminal: true, tone: isOn ? 'busy' : undefined };
  };

  const downwards = [...listed, undefined].flatMap((next, index): GraphEdge[] => {
    const above = listed[index - 1];
    if (above && !fallsThrough(above, next)) return [];

    const state = markAt(index).isEntered ? 'taken' : undefined;
    return [{ from: above?.step.name ?? BEGIN, to: next?.step.name ?? END, state }];
  });

  return {
    direction: 'down',
    nodes: [
      terminal(BEGIN, 'Each row', path !== undefined),
      ...listed.map((each, index) => stepNode(each, markAt(index), each.step.name === path?.failedAt)),
      terminal(END, 'Row done', markAt(listed.length).isVisited),
    ],
    edges: [...downwards, ...listed.flatMap(({ step }, index) => jumpsOf(step, markAt(index)))],
    frames: listed
      .filter(({ step }) => step.steps.length > 0)
      .map(({ step, loops }) => ({ id: frameOf(step.name) as string, frame: frameOf(loops.at(-1)) })),
  };
}

function listSteps(steps: readonly StepDescription[], loops: readonly string[]): ListedStep[] {
  return steps.flatMap((step) => [{ step, loops }, ...listSteps(step.steps, [...loops, step.name])]);
}

function fallsThrough({ step, loops }: ListedStep, next: ListedStep | undefined): boolean {
  const mayContinue = step.when !== null || step.rules.some(({ action }) => action === 'continue');
  return mayContinue || loops.length !== (next?.loops.length ?? 0);
}

function stepNode({ step, loops }: ListedStep, mark: Mark, isLastError: boolean): GraphNode {
  const { name, kind, subject, when } = step;
  const tone = isLastError || mark.outcomes.includes('failure') ? 'bad' : 'busy';
  const exits = waysOf(step).filter(({ rule }) => rule.action !== 'continue' && rule.action !== 'goto');

  const lines: NodeLine[] = [
    { text: `${kind} ${subject}` },
    ...(when === null ? [] : [{ text: `when ${when}` }]),
    ...exits.map((way) => {
      const exit = exitOf(way.rule);
      return { text: `${way.label} → ${exit.text}`, tone: isTaken(way, mark) ? exit.tone : undefined };
    }),
    ...(mark.outcomes.length > 0 ? [{ text: OUTCOME + tally(mark.outcomes), tone } as const] : []),
  ];
  const frame = frameOf(step.steps.length > 0 ? name : loops.at(-1));
  return { id: name, name, lines, frame, tone: mark.isVisited ? tone : undefined };
}

function jumpsOf(step: StepDescription, mark: Mark): GraphEdge[] {
  return waysOf(step).flatMap((way): GraphEdge[] => {
    const { action, target } = way.rule;
    if (action !== 'goto' || target === null) return [];
    return [{ from: step.name, to: target, label: way.label, state: isTaken(way, mark) ? 'taken' : undefined }];
  });
}

function isTaken(way: Way, { outcomes }: Mark): boolean {
  return outcomes.some((outcome) => way.outcomes.includes(outcome));
}

/** Such as `2 × one, 1 × failure`, for a step in a loop. */
function tally(outcomes: readonly string[]): string {
  if (outcomes.length === 1) return outcomes.join();
  return [...Map.groupBy(outcomes, String)].map(([outcome, { length }]) => `${length} × ${outcome}`).join(', ');
}

function exitOf({ action, target, log }: RuleDescription): { text: string; tone: Tone } {
  if (action === 'endJob') return { text: `end job: ${target}`, tone: toneOf(target ?? '') };
  if (log !== false) return { text: 'reject row', tone: 'bad' };
  return { text: action === 'nextItem' ? 'next item' : 'next row', tone: 'busy' };
}
