import {
  BaseEdge,
  type Edge,
  EdgeLabelRenderer,
  type EdgeProps,
  Handle,
  type Node,
  type NodeProps,
  Position,
} from '@xyflow/react';
import { createContext, memo, use } from 'react';
import { START } from '../../../definition/workflow/workflow.js';
import type { Path } from '../../../designer/protocol.js';
import { pathThrough, type Route } from '../../diagram/layout.js';
import { shownStatus } from '../../pages/workflows/run-graph.js';
import { Badge, toneOf } from '../../parts/badge.js';
import { Icon } from '../icons.js';
import { asMapping } from '../paths.js';
import type { LinkLabel, TaskCard } from './board-model.js';
import type { TaskRoute } from './grid-layout.js';

export const NODE_TYPES = { card: memo(CardShape) };
export const EDGE_TYPES = { routed: memo(LinkShape) };

/** It stays the same while the text is typed, so that a keystroke need not draw every card again. */
export const Board = createContext({
  chosen: '',
  isReadOnly: true,
  /** When its schedule next starts it, if it has one. */
  nextStart: '',
  select: (_at: Path) => {},
  addAfter: (_task: string) => {},
});

function CardShape({ data: { task, ran, errorCount } }: NodeProps<Node<TaskCard>>) {
  const { chosen, isReadOnly, nextStart, select, addAfter } = use(Board);
  const { at = ['schedule'], name = START, work, spec = {} } = task ?? {};
  const status = ran && ran.status !== 'NOTSTARTED' ? shownStatus(ran) : undefined;
  const tone = errorCount > 0 ? 'bad' : status && toneOf(status);

  const subject = work === 'assign' ? Object.keys(asMapping(spec.assign)).join(', ') : work && spec[work];
  const notes = [
    spec.when !== undefined && `when ${spec.when}`,
    spec.join === 'any' && 'after any link',
    spec.retry && 'retries',
    asMapping(spec.transaction).join && 'in the transaction',
  ];
  const note = ran?.errorMessage ?? ran?.skipReason ?? notes.filter(Boolean).join(' · ');

  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <button
        type="button"
        className={`step-card nopan ${task ? '' : 'start'} ${tone ? `on ${tone}` : ''}`}
        data-name={name}
        aria-current={chosen === at.join()}
        onClick={() => select(at)}
      >
        <span className="head">
          <Icon name={task ? (work ?? '') : nextStart ? 'schedule' : 'run'} />
          <b className="grow clipped" title={name}>
            {task ? name : nextStart ? `Starts ${nextStart}` : 'Start'}
          </b>
          {errorCount > 0 ? (
            <span className="badge bad">{errorCount} to mend</span>
          ) : (
            status && <Badge status={status} />
          )}
        </span>
        {task && <span className="line" title={String(subject ?? '')}>{`${work ?? ''} ${subject ?? ''}`}</span>}
        {task && (
          <span className={ran?.errorMessage ? 'line toned' : 'line'} title={note}>
            {note}
          </span>
        )}
      </button>
      <Handle type="source" position={Position.Bottom} isConnectable={!isReadOnly}>
        {!isReadOnly && (
          <button
            type="button"
            className="slot"
            aria-label={`Add a task after ${name}`}
            title="Click to add a task after this, or drag to another to link them"
            onClick={() => addAfter(name)}
          >
            <Icon name="add" />
          </button>
        )}
      </Handle>
    </>
  );
}

/** The line rounds off the bend at which the layout put the label, so the label moves with it. */
function labelPlace({ points, x = 0, y = 0 }: Route): { left: number; top: number } {
  const index = points.findIndex((point) => point.y === y);
  if (index < 0) return { left: x, top: y };

  const [before, after] = [points[index - 1]?.x ?? x, points[index + 1]?.x ?? x];
  return { left: x + (before + after - 2 * x) / 8, top: y };
}

function LinkShape({ data, markerEnd = '' }: EdgeProps<Edge<LinkLabel & { route: TaskRoute }>>) {
  const { chosen, select } = use(Board);
  if (!data) return null;

  const { link, hasError, route } = data;
  const isChosen = chosen === link.at.join();
  const isPlainStart = link.from === START && link.condition === undefined;

  return (
    <>
      <BaseEdge path={pathThrough(route.points)} markerEnd={markerEnd} className={isChosen ? 'chosen' : ''} />
      {!isPlainStart && (
        <EdgeLabelRenderer>
          <button
            type="button"
            className={`link-label nopan ${hasError ? 'wrong bad' : link.on === 'failure' ? 'bad' : ''}`}
            style={{ ...labelPlace(route), maxWidth: route.width, maxHeight: route.height }}
            aria-label={`Link from ${link.from} to ${link.to} on ${link.on}${link.condition === undefined ? '' : ` if ${link.condition}`}`}
            aria-current={isChosen}
            title={link.condition}
            onClick={() => select(link.at)}
          >
            <span className="clipped">
              {link.on} {route.isShared && `→ ${link.to} `}
            </span>
            {link.condition !== undefined && <code>if {link.condition}</code>}
          </button>
        </EdgeLabelRenderer>
      )}
    </>
  );
}
