import { useMemo } from 'react';
import type { RunDetail, RunLink, RunTask } from '../../../admin/runs/find-runs.js';
import { Diagram } from '../../diagram/diagram.js';
import type { Graph, GraphEdge, GraphNode } from '../../diagram/graph.js';
import { toneOf } from '../../parts/badge.js';
import { linkTo } from '../../shell/location.js';

const START: GraphNode = { id: 'start', name: 'start', lines: [], isTerminal: true };

export function RunGraph({ run }: { run: RunDetail }) {
  const graph = useMemo(() => runGraph(run), [run]);
  return (
    <div className="tall">
      <Diagram graph={graph} label="The tasks and links, which the tables below list" />
    </div>
  );
}

function runGraph({ tasks, links, from }: RunDetail): Graph {
  const beginning = tasks
    .filter(({ name }) => name === from)
    .map(({ name }): GraphEdge => ({ from: START.id, to: name, label: 'began here', state: 'taken' }));

  return { direction: 'right', nodes: [START, ...tasks.map(taskNode)], edges: [...beginning, ...links.map(linkEdge)] };
}

/** Work that was rolled back is no success, whatever the task's own status. */
export function shownStatus({ status, rolledBack }: RunTask): string {
  if (rolledBack) return 'rolled back';
  return status === 'NOTSTARTED' ? 'not started' : status.toLowerCase();
}

function taskNode(task: RunTask): GraphNode {
  const { name, skipReason, errorMessage, innerRunId } = task;
  const status = shownStatus(task);
  const tone = toneOf(status);
  const reason = skipReason ?? errorMessage;

  return {
    id: name,
    name,
    href: innerRunId === undefined ? undefined : linkTo('run', { id: String(innerRunId) }),
    tone: tone === 'plain' ? undefined : tone,
    lines: [{ text: status, tone }, ...(reason ? [{ text: reason }] : [])],
  };
}

export function stateOf({ held }: RunLink): GraphEdge['state'] {
  return held === null ? 'unknown' : held ? 'taken' : 'refused';
}

function linkEdge(link: RunLink): GraphEdge {
  const { from, to, on, condition } = link;
  const label = [on !== 'success' && `on ${on}`, condition && `if ${condition}`].filter(Boolean).join(', ');
  return { from, to, label, state: stateOf(link) };
}
