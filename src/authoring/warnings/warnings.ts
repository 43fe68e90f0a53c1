import type { Problem } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import { isTableStep, type Step } from '../../definition/step.js';
import type { Reads } from '../../formula/formula.js';
import { after, before, FlowGraph, type Point } from './flow-graph.js';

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

    const edges = [...graph.reachedFrom(after(seek))].flatMap((point) => graph.edgesFrom(point));
    const leadsToWrite = (to: Point) => graph.reachedFrom(to).has(before(write));
    // A loop that comes back to the seek looks again.
    const looksAgain = (to: Point) => graph.reachedFrom(to).has(before(seek));
    const committer = edges.find(({ to, committer }) => committer && leadsToWrite(to) && !looksAgain(to))?.committer;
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
