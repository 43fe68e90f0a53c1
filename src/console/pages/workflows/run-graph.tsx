import type { RunDetail } from '../../../admin/runs/find-runs.js';
import { toneOf } from '../../parts/badge.js';
import { Arrow, shorten } from '../../parts/drawing.js';
import { BOX, layOutGraph, lineThrough, type Point } from './graph-layout.js';

export function RunGraph({ run: { tasks, links } }: { run: RunDetail }) {
  const nodes = [{ name: 'start', status: '' }, ...tasks];
  const { places, routes, width, height } = layOutGraph(
    nodes.map(({ name }) => name),
    links,
  );

  return (
    <div className="scrolls padded">
      <svg
        className="diagram graph"
        {...{ width, height }}
        role="img"
        aria-label="The tasks and links, which the tables below list"
      >
        {[...links.entries()].map(([index, { on, condition, held }]) => {
          const route = routes[index] as Point[];
          const { x, y } = route.at(-1) as Point;
          const label = [on !== 'success' && on, condition && 'if…'].filter(Boolean).join(', ');

          return (
            <Arrow
              key={index}
              line={lineThrough(route)}
              tip={[x, y + BOX.height / 2]}
              pointing="right"
              className={held ? 'on' : held === false ? 'broken' : ''}
            >
              <title>{`on ${on}${condition ? `, if ${condition}` : ''}`}</title>
              <text x={x - 8} y={y + BOX.height / 2 - 8} textAnchor="end">
                {label}
              </text>
            </Arrow>
          );
        })}

        {nodes.map(({ name, status }) => {
          const { x, y } = places.get(name) as Point;
          const tone = toneOf(status);

          return (
            <g key={name} className={tone === 'plain' ? 'node' : `node on ${tone}`}>
              <title>{name}</title>
              <rect x={x} y={y} width={BOX.width} height={BOX.height} rx={status ? 8 : 24} />
              <text className="name" x={x + BOX.width / 2} y={y + (status ? 20 : 28)} textAnchor="middle">
                {shorten(name, 17)}
              </text>
              <text className="note" x={x + BOX.width / 2} y={y + 37} textAnchor="middle">
                {status.toLowerCase()}
              </text>
            </g>
          );
        })}
      </svg>
    </div>
  );
}
