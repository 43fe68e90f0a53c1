import type { RuleDescription, StepDescription } from '../../admin/types/describe-type.js';
import { type Tone, toneOf } from '../parts/badge.js';
import { Arrow, shorten } from '../parts/drawing.js';
import { EXIT, type FlowLayout, layOut, NODE, type PlacedStep, TERMINAL_HEIGHT, type Way } from './flow-layout.js';
import { type Mark, marksOf, type Path } from './marks.js';

export function FlowDiagram({ steps, path }: { steps: readonly StepDescription[]; path?: Path | undefined }) {
  const layout = layOut(steps);
  const { placed, left, width, height, endY } = layout;
  const marks = marksOf(placed, path);
  const middle = left + NODE.width / 2;
  const way = path?.steps.map(({ step, outcome }) => `${step}: ${outcome}`).join(', ');

  return (
    <div className="scrolls padded">
      <svg
        className={path ? 'diagram marked' : 'diagram'}
        width={width}
        viewBox={`0 0 ${width} ${height}`}
        role="img"
        aria-label={way ? `The row's path. ${way}` : 'Flow diagram'}
      >
        {placed.map(({ step, y, depth, bottom }) => {
          const inset = layout.frameInset(depth);
          const top = y + NODE.height / 2;
          if (step.steps.length === 0) return null;
          return (
            <rect
              key={step.name}
              className="frame"
              x={left - inset}
              y={top}
              width={NODE.width + 2 * inset}
              height={bottom - top}
              rx={10}
            />
          );
        })}

        {[...placed, undefined].map((node, index) => {
          const above = placed[index - 1];
          if (above && !fallsThrough(above, node)) return null;
          const [from, to] = [above ? above.y + NODE.height : TERMINAL_HEIGHT, node?.y ?? endY];
          return (
            <Arrow
              key={to}
              line={`M${middle} ${from}V${to}`}
              tip={[middle, to]}
              pointing="down"
              className={onIf(marks[index]?.isEntered)}
            />
          );
        })}

        <Terminal x={middle} y={1} text="Each row" isOn={path !== undefined} />
        {placed.map((node, index) => (
          <StepNode
            key={node.step.name}
            {...{ node, layout }}
            mark={marks[index] as Mark}
            hasFailed={node.step.name === path?.failedAt}
          />
        ))}
        <Terminal x={middle} y={endY} text="Row done" isOn={marks.at(-1)?.isVisited} />
      </svg>
    </div>
  );
}

function Terminal({ x, y, text, isOn }: { x: number; y: number; text: string; isOn: boolean | undefined }) {
  return (
    <g className={`terminal ${onIf(isOn)}`}>
      <rect x={x - 42} y={y} width={84} height={TERMINAL_HEIGHT - 1} rx={12} />
      <text x={x} y={y + 15.5} textAnchor="middle">
        {text}
      </text>
    </g>
  );
}

function StepNode({
  node,
  layout,
  mark,
  hasFailed,
}: {
  node: PlacedStep;
  layout: FlowLayout;
  mark: Mark;
  hasFailed: boolean;
}) {
  const { step, y, exits, jumps } = node;
  const { left, exitLeft } = layout;
  const right = left + NODE.width;
  const centre = y + NODE.height / 2;
  const isTaken = ({ outcomes }: Way) => mark.outcomes.some((outcome) => outcomes.includes(outcome));
  const times = mark.outcomes.length > 1 ? `#${mark.outcomes.length}: ` : '';
  const note = mark.outcomes.length > 0 ? times + mark.outcomes.at(-1) : step.when && 'when…';

  return (
    <>
      {jumps.map((way, index) => {
        const to = (layout.placed.find((other) => other.step.name === way.rule.target)?.y ?? y) + 12;
        const from = centre + 4 + index * 14;
        return (
          <Arrow
            key={way.label}
            line={`M${left} ${from}H${layout.laneX(way.lane)}V${to}H${left}`}
            tip={[left, to]}
            pointing="right"
            className={onIf(isTaken(way))}
          >
            <text x={left - 4} y={from - 4} textAnchor="end">
              {shorten(way.label, 9)}
            </text>
          </Arrow>
        );
      })}

      {exits.map((way, index) => {
        const first = Math.max(y, centre - (exits.length * (EXIT.height + EXIT.gap) - EXIT.gap) / 2);
        const top = first + index * (EXIT.height + EXIT.gap);
        const { text, tone } = exitOf(way.rule);
        return (
          <g key={way.label} className={`exit ${tone} ${onIf(isTaken(way))}`}>
            <title>{`${way.label}: ${text}`}</title>
            <path d={`M${right} ${centre}H${exitLeft - 14}L${exitLeft} ${top + EXIT.height / 2}`} />
            <rect x={exitLeft} y={top} width={EXIT.width} height={EXIT.height} rx={10} />
            <text x={exitLeft + 10} y={top + 14}>
              {shorten(`${way.label} → ${text}`, 30)}
            </text>
          </g>
        );
      })}

      <g className={`node ${hasFailed ? 'bad' : 'busy'} ${onIf(mark.isVisited)}`} data-step={step.name}>
        <title>
          {[step.name, `${step.kind} ${step.subject}`, step.when && `when ${step.when}`, step.description]
            .filter(Boolean)
            .join('\n')}
        </title>
        <rect x={left} y={y} width={NODE.width} height={NODE.height} rx={8} />
        <text className="name" x={left + 12} y={y + 20}>
          {shorten(step.name, note ? 17 : 24)}
        </text>
        <text className="subject" x={left + 12} y={y + 37}>
          {shorten(`${step.kind} ${step.subject}`, 29)}
        </text>
        <text className="note" x={right - 10} y={y + 20} textAnchor="end">
          {note}
        </text>
      </g>
    </>
  );
}

function fallsThrough({ step, depth }: PlacedStep, next: PlacedStep | undefined): boolean {
  const mayContinue = step.when !== null || step.rules.some(({ action }) => action === 'continue');
  return mayContinue || depth !== (next?.depth ?? 0);
}

function exitOf({ action, target, log }: RuleDescription): { text: string; tone: Tone } {
  if (action === 'endJob') return { text: `end job: ${target}`, tone: toneOf(target ?? '') };
  if (log !== false) return { text: 'reject row', tone: 'bad' };
  return { text: action === 'nextItem' ? 'next item' : 'next row', tone: 'plain' };
}

function onIf(isOn: boolean | undefined): string {
  return isOn ? 'on' : '';
}
