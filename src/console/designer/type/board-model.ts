import { type Edge, type Node, Position } from '@xyflow/react';
import { listAt, valueAt } from '../../../designer/paths.js';
import type { Finding, Path } from '../../../designer/protocol.js';
import type { RowTrace, StepTrace } from '../../../origins/trace/row-trace.js';
import { edgesOf } from '../../diagram/canvas.js';
import type { GraphNode, NodeLine } from '../../diagram/graph.js';
import { BEGIN, END, flowGraph, OUTCOME } from '../../flow/flow-diagram.js';
import { pathOf } from '../../flow/marks.js';
import { counted } from '../../parts/format.js';
import { asMapping } from '../paths.js';
import { ColumnLayout, type Rectangle, WIDTH } from './column-layout.js';
import { actionInWords } from './rule-words.js';
import { type DraftStep, draftSteps, stepAround } from './steps.js';

// These agree with board.css.
const HEAD_PX = 38;
const LINE_PX = 17;
const VALUES_PX = 42;

/** Nearly every step has this line, and the diagram is shorter without it. */
const USUAL_FAILURE = 'failure → reject row';

export type Card = {
  readonly at: Path;
  readonly icon: string;
  readonly name: string;
  readonly tone: GraphNode['tone'];
  readonly lines: readonly NodeLine[];
  readonly outcome?: string | undefined;
  /** What the sample gave there. Undefined where nothing is traced. */
  readonly values?: string | undefined;
  readonly errorCount: number;
};

export type Slot = {
  readonly at: Path;
  readonly place: string;
};

/** What the diagram of a type's draft has, with the way and the values of one row of the sample. */
export function boardOf(data: unknown, findings: readonly Finding[], row: RowTrace | undefined, isTraced: boolean) {
  const steps = draftSteps(data, ['steps'], [BEGIN, END]);
  const graph = flowGraph(steps, row && pathOf(row));
  const nodeOf = new Map(graph.nodes.map((node) => [node.id, node]));
  const jumps = Map.groupBy(
    graph.edges.filter(({ label }) => label !== undefined),
    ({ from }) => from,
  );
  const visits = Map.groupBy(row?.steps ?? [], ({ step }) => step);

  const errors = findings.flatMap(({ severity, at }) => (severity === 'error' && at ? [at] : []));
  const errorsOf = Map.groupBy(errors, (at) => (stepAround(data, at) ?? ['source']).join());
  const cards = new Map<string, Card>();

  function addCard(id: string, card: Omit<Card, 'errorCount'>): number {
    cards.set(id, { ...card, errorCount: errorsOf.get(card.at.join())?.length ?? 0 });
    return HEAD_PX + card.lines.length * LINE_PX + (card.values === undefined ? 0 : VALUES_PX);
  }

  function addStep({ at, name, kind }: DraftStep): number {
    const { lines = [], tone } = nodeOf.get(name) ?? {};
    const outcome = lines.find(({ text }) => text.startsWith(OUTCOME));
    const toOthers = (jumps.get(name) ?? []).map(({ label, to, state }): NodeLine => {
      return { text: `${label} → go to ${to}`, tone: state && 'busy' };
    });

    return addCard(name, {
      ...{ at, name, tone, icon: kind },
      lines: [...lines.filter((line) => line !== outcome && line.text !== USUAL_FAILURE), ...toOthers],
      outcome: outcome?.text.slice(OUTCOME.length),
      values: isTraced && kind !== 'forEach' ? (row ? valuesOf(visits.get(name)?.at(-1)) : '') : undefined,
    });
  }

  const layout = new ColumnLayout();
  layout.addBox(BEGIN, WIDTH, addCard(BEGIN, beginning(data, row)));
  layout.addSteps(steps, ['steps'], 'at the end', addStep);
  layout.addBox(END, 110, 34);

  const edges = graph.edges.filter(({ to }) => layout.boxes.has(to));
  const routes = edges.map((edge) => ({ points: layout.route(edge) }));
  return {
    layout,
    cards,
    nodes: nodesOf(layout, cards, nodeOf.get(END)),
    edges: edgesOf({ ...graph, edges }, routes).map(({ label: _, ...edge }): Edge => edge),
  };
}

function beginning(data: unknown, row: RowTrace | undefined) {
  const isType = valueAt(data, ['type']) !== undefined;
  const fields = Object.keys(asMapping(valueAt(data, ['source', 'fields'])));
  const checks = listAt(data, ['checks']);
  const isRefused = row?.errors.some(({ step }) => step === null);
  const contents = [counted(fields.length, 'field'), ...(checks.length > 0 ? [counted(checks.length, 'check')] : [])];

  return {
    at: ['source'],
    icon: 'message',
    name: isType ? 'Each row of the message' : 'From the step that uses these',
    tone: row && (isRefused ? ('bad' as const) : ('busy' as const)),
    outcome: isRefused ? 'rejected' : undefined,
    lines: [{ text: isType ? contents.join(', ') : counted(listAt(data, ['params']).length, 'parameter') }],
  };
}

/** A line for what the step was given, and one for what came of it. */
function valuesOf(visit: StepTrace | undefined): string {
  if (!visit) return 'not reached';

  const listed = (values: object) =>
    Object.entries(values)
      .map(([name, value]) => `${name} = ${value}`)
      .join(', ');
  const { result, ...given } = visit.values;
  const sent = listed(Object.assign({}, ...Object.values(given)));
  if (!visit.outcome) return visit.error ?? (visit.action === 'continue' ? 'skipped' : actionInWords(visit.action));

  return [sent, visit.error ?? `→ ${result ? listed(result) : counted(visit.rowCount, 'row')}`]
    .filter(Boolean)
    .join('\n');
}

/** With its handles given, a node that is out of sight need not be drawn to be measured. */
const HANDLES = [
  { type: 'target', position: Position.Top, x: 0, y: 0 },
  { type: 'source', position: Position.Bottom, x: 0, y: 0 },
] as const;

function nodesOf({ frames, boxes, slots }: ColumnLayout, cards: ReadonlyMap<string, Card>, end?: GraphNode): Node[] {
  const placed = ({ x, y, ...size }: Rectangle) => ({
    position: { x, y },
    ...size,
    measured: size,
    handles: [...HANDLES],
  });

  return [
    ...frames
      .toReversed()
      .map((frame, index) => ({ id: ` frame ${index}`, type: 'frame', data: {}, zIndex: -1, ...placed(frame) })),
    ...[...boxes].map(([id, box]) => {
      const card = cards.get(id);
      return { id, type: card ? 'card' : 'box', data: card ?? { node: end, direction: 'down' }, ...placed(box) };
    }),
    ...slots.map(({ y, ...slot }) => ({
      id: ` slot ${slot.at}`,
      type: 'slot',
      data: slot,
      ...placed({ x: -WIDTH / 2, y: y - 12, width: WIDTH, height: 24 }),
    })),
  ].toSorted((one, other) => one.position.y - other.position.y);
}
