import {
  Background,
  Controls,
  type OnConnectEnd,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
} from '@xyflow/react';
import { type KeyboardEvent, useEffect, useEffectEvent, useMemo, useState } from 'react';
import { START } from '../../../definition/workflow/workflow.js';
import { VIEWING } from '../../diagram/canvas.js';
import { announce } from '../../shell/toasts.js';
import { useDesign } from '../design.js';
import { AddStep } from '../type/add-step.js';
import { boardOf, type LinkLabel } from './board-model.js';
import { useLatestRun } from './latest-run.js';
import { nextStartOf } from './schedule.js';
import { Board, EDGE_TYPES, NODE_TYPES } from './shapes.js';
import { addLink, chosenIn, draftTasks, originsFor, WORKS } from './tasks.js';
import './workflow.css';

const MARGIN = 32;
/** Any smaller, and a card cannot be read. */
const LEAST_FITTED_ZOOM = 0.75;

/** A workflow's tasks, and the links between them. */
export function WorkflowBoard() {
  return (
    <ReactFlowProvider>
      <Tasks />
    </ReactFlowProvider>
  );
}

function Tasks() {
  const { draft, yaml, analysis, selection, select, edit, isReadOnly } = useDesign();
  const latest = useLatestRun();
  const run = draft.state.isChanged ? undefined : latest;
  const tasks = useMemo(() => draftTasks(yaml.data), [yaml]);
  const { nodes, edges, layout } = useMemo(() => boardOf(tasks, analysis.findings, run), [tasks, analysis, run]);

  const [addingAfter, addAfter] = useState<string>();
  const [isLinking, setLinking] = useState(false);
  const { task, link } = chosenIn(tasks, selection);
  const chosen = (link ?? task)?.at.join() ?? String(selection[0]);
  const nextStart = nextStartOf(analysis.schedule);
  const board = useMemo(
    () => ({ chosen, isReadOnly, nextStart, select, addAfter }),
    [chosen, isReadOnly, nextStart, select],
  );

  const { getViewport, setViewport } = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);

  /** Shows all of the graph if it can then be read, and else the chosen task or the start. */
  const frame = useEffectEvent((isReshaped: boolean) => {
    if (width === 0) return;

    const box = layout.boxOf(task ? String(task.at[1]) : START);
    const fitting = Math.min(1, (width - MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height);
    const fitted = Math.max(fitting, LEAST_FITTED_ZOOM);
    const halfView = width / fitted / 2;
    const fitsAcross = layout.width <= 2 * halfView;
    const centre = fitsAcross ? layout.width / 2 : Math.min(Math.max(box.x, halfView), layout.width - halfView);
    const { x, y, zoom } = isReshaped ? { x: width / 2 - centre * fitted, y: MARGIN, zoom: fitted } : getViewport();

    const into = (shift: number, middle: number, size: number, room: number) =>
      Math.max(Math.min(shift, room - MARGIN - (middle + size / 2) * zoom), MARGIN / 2 - (middle - size / 2) * zoom);
    if (task || isReshaped)
      void setViewport({
        x: into(x, box.x, box.width, width + MARGIN / 2),
        y: into(y, box.y, box.height, height),
        zoom,
      });
  });
  useEffect(() => frame(true), [layout.width, layout.height, width, height]);
  useEffect(() => frame(false), [task?.at[1]]);

  /** A link that is let go over a task leads to it, and one that is let go over nothing leads to a new task. */
  const onLetGo: OnConnectEnd = (event, { fromNode }) => {
    setLinking(false);
    const { clientX, clientY } = 'changedTouches' in event ? (event.changedTouches[0] as Touch) : event;
    const id = document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>('.react-flow__node')?.dataset.id;
    const [from = START, to] = [tasks[Number(fromNode?.id)]?.name, tasks[Number(id)]];
    if (id === undefined || id === fromNode?.id) return addAfter(from);

    if (!to || !originsFor(tasks, to.name).includes(from))
      return announce(`${from} comes after ${to?.name ?? START}, so it cannot lead there too.`);
    const adding = addLink(to, from);
    if (edit(adding)) select(adding.at);
  };

  function onKey(event: KeyboardEvent<HTMLElement>): void {
    const distance = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (distance) select((tasks[task ? tasks.indexOf(task) + distance : 0] ?? task)?.at ?? []);
    else if (event.key === 'Delete' && task && edit({ kind: 'remove', at: (link ?? task).at }))
      select(link ? task.at : ['tasks']);
    else return;

    event.currentTarget.focus();
    event.preventDefault();
  }

  return (
    <Board value={board}>
      <div className={isLinking ? 'diagram tasks linking' : 'diagram tasks'}>
        <ReactFlow
          aria-label="Tasks"
          aria-description="The arrow keys choose a task, and Delete removes the chosen task or link."
          tabIndex={0}
          {...VIEWING}
          {...{ nodes, edges }}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          nodesConnectable={!isReadOnly}
          connectOnClick={false}
          minZoom={0.05}
          maxZoom={1.5}
          panOnScroll
          panOnScrollSpeed={1}
          preventScrolling
          zoomOnDoubleClick={false}
          onlyRenderVisibleElements
          onConnectStart={() => setLinking(true)}
          onConnectEnd={onLetGo}
          onEdgeClick={(_, edge) => select((edge.data as LinkLabel).link.at)}
          onKeyDown={onKey}
        >
          <Background gap={20} color="var(--line)" size={2} />
          <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1 }} position="bottom-left" />
        </ReactFlow>
      </div>
      {addingAfter !== undefined && (
        <AddStep
          at={['tasks', tasks.length]}
          what="task"
          operations={WORKS}
          more={addingAfter === START ? {} : { after: [addingAfter] }}
          onClose={() => addAfter(undefined)}
        />
      )}
    </Board>
  );
}
