import {
  Background,
  Controls,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
} from '@xyflow/react';
import { createContext, type KeyboardEvent, memo, use, useEffect, useEffectEvent, useMemo, useState } from 'react';
import { isSamePath, isStepPath } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { VIEWING } from '../../diagram/canvas.js';
import { EDGE_TYPES, NODE_TYPES } from '../../diagram/shapes.js';
import { useDesign } from '../design.js';
import { Icon } from '../icons.js';
import { AddStep } from './add-step.js';
import './board.css';
import { boardOf, type Card, type Slot } from './board-model.js';
import { WIDTH } from './column-layout.js';
import { useStepActions } from './step-actions.js';
import { stepAround } from './steps.js';

const MARGIN = 24;
const SHAPES = { ...NODE_TYPES, card: memo(CardShape), slot: memo(SlotShape) };

const Board = createContext({
  chosen: [] as Path,
  dragged: undefined as Path | undefined,
  drag: (_at: Path | undefined) => {},
  add: (_at: Path) => {},
});

/** The steps of a type or of shared steps, from top to bottom. */
export function TypeBoard() {
  return (
    <ReactFlowProvider>
      <Steps />
    </ReactFlowProvider>
  );
}

function Steps() {
  const { file, yaml, analysis, trial, selection, select, isReadOnly } = useDesign();
  const isTraced = file.kind === 'type' && !isReadOnly;
  const { nodes, edges, cards, layout } = useMemo(
    () => boardOf(yaml.data, analysis.findings, trial.row, isTraced),
    [yaml, analysis, trial.row, isTraced],
  );

  const [adding, add] = useState<Path>();
  const [dragged, drag] = useState<Path>();
  const chosen = stepAround(yaml.data, selection) ?? (selection.length === 0 ? ['source'] : selection.slice(0, 1));
  const ids = [...cards.keys()];
  const index = [...cards.values()].findIndex(({ at }) => isSamePath(at, chosen));
  const actions = useStepActions(chosen);

  const { getViewport, setViewport } = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const { right } = layout;

  function fitWidth(): void {
    const zoom = Math.min(1, width / (WIDTH / 2 + right + MARGIN));
    const x = Math.min(width / 2, width - (right + MARGIN / 2) * zoom);
    if (width > 0) void setViewport({ ...getViewport(), x, zoom });
  }

  function showChosen(): void {
    const box = layout.boxes.get(ids[index] ?? '');
    const { x, y, zoom } = getViewport();
    if (!box || height === 0) return;

    const lowest = height - 2 * MARGIN - (box.y + box.height) * zoom;
    void setViewport({ x, zoom, y: Math.max(Math.min(y, lowest), (index > 0 ? 2 : 1) * MARGIN - box.y * zoom) });
  }

  const [onResize, onChoose] = [useEffectEvent(fitWidth), useEffectEvent(showChosen)];
  useEffect(() => onResize(), [width, right]);
  useEffect(() => onChoose(), [index]);

  function onKey(event: KeyboardEvent<HTMLElement>): void {
    const distance = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (distance && event.altKey) actions.shift(distance);
    else if (distance) select(cards.get(ids[index + distance] ?? '')?.at ?? chosen);
    else if (event.key === 'Delete') actions.remove();
    else return;

    // The card that has the focus may leave the view, and with it the page.
    event.currentTarget.focus();
    event.preventDefault();
  }

  return (
    <Board value={{ chosen, dragged, drag, add }}>
      <div className={trial.isStale ? 'diagram stale' : 'diagram'}>
        <ReactFlow
          aria-label="Steps"
          aria-description="The arrow keys choose a step. With Alt they move it, and Delete removes it."
          tabIndex={0}
          {...VIEWING}
          {...{ nodes, edges }}
          nodeTypes={SHAPES}
          edgeTypes={EDGE_TYPES}
          defaultViewport={{ x: 0, y: MARGIN, zoom: 1 }}
          minZoom={0.15}
          maxZoom={1.5}
          panOnScroll
          panOnScrollSpeed={1}
          preventScrolling
          zoomOnDoubleClick={false}
          onlyRenderVisibleElements
          onKeyDown={onKey}
        >
          <Background gap={20} color="var(--line)" size={2} />
          <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1 }} position="bottom-left" />
        </ReactFlow>
      </div>
      {adding && <AddStep at={adding} onClose={() => add(undefined)} />}
    </Board>
  );
}

function CardShape({ data: { at, icon, name, tone, lines, outcome, values, errorCount } }: NodeProps<Node<Card>>) {
  const { select, isReadOnly } = useDesign();
  const { chosen, drag } = use(Board);

  return (
    <button
      type="button"
      className={`step-card nopan ${tone ? `on ${tone}` : ''}`}
      data-name={name}
      aria-current={isSamePath(chosen, at)}
      draggable={!isReadOnly && isStepPath(at)}
      onClick={() => select(at)}
      onDragStart={({ dataTransfer }) => {
        dataTransfer.setData('text/plain', name);
        drag(at);
      }}
      onDragEnd={() => drag(undefined)}
    >
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <span className="head">
        <Icon name={icon} />
        <b className="grow clipped">{name}</b>
        {errorCount > 0 && <span className="badge bad">{errorCount} to mend</span>}
        {outcome && <span className="badge outcome">{outcome}</span>}
      </span>
      {[...lines.entries()].map(([index, { text, tone }]) => (
        <span key={index} className={tone ? `line toned ${tone}` : 'line'} title={text}>
          {text}
        </span>
      ))}
      {values !== undefined && (
        <span className="values" title={values}>
          {values}
        </span>
      )}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </button>
  );
}

/** A gap between steps, where one can be added or dropped. */
function SlotShape({ data: { at, place } }: NodeProps<Node<Slot>>) {
  const { isReadOnly } = useDesign();
  const { dragged, drag, add } = use(Board);
  const { moveTo } = useStepActions(dragged ?? []);
  if (isReadOnly) return null;

  return (
    <button
      type="button"
      className={dragged ? 'slot nopan target' : 'slot nopan'}
      aria-label={`Add a step ${place}`}
      title="Add a step"
      onClick={() => add(at)}
      onDragOver={(event) => dragged && event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        drag(undefined);
        moveTo(at);
      }}
    >
      <Icon name="add" />
    </button>
  );
}
