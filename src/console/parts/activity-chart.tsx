import type { Activity } from '../../store/workers.js';
import { compact, number, sum } from './format.js';

const SERIES = [
  { name: 'dead', tone: 'bad' },
  { name: 'retried', tone: 'warn' },
  { name: 'succeeded', tone: 'good' },
] as const;

const HEIGHT = 100;
/** One failure among a million successes must still be seen. */
const LEAST_HEIGHT = 5;

interface ChartProps {
  readonly activity: Activity;
  /** With none, all types together. */
  readonly type?: string;
}

/** Stacked bars, with the failures at the bottom. */
export function ActivityBars({ activity, type }: ChartProps) {
  const buckets = bucketsOf({ activity, type });
  const peak = Math.max(...buckets.map(({ total }) => total), 1);
  const totals = SERIES.map(({ name }, index) => `${number(sum(buckets, ({ counts }) => counts[index] ?? 0))} ${name}`);

  return (
    <svg
      className="bars"
      viewBox={`0 0 ${buckets.length} ${HEIGHT}`}
      preserveAspectRatio="none"
      role="img"
      aria-label={totals.join(', ')}
    >
      {buckets.map(({ time, counts }, x) => {
        const room = HEIGHT - (SERIES.length - 1) * LEAST_HEIGHT;
        const heights = counts.map((count) => count && Math.max((count / peak) * room, LEAST_HEIGHT));

        return (
          <g key={time}>
            <title>{`${clock(time)}\n${SERIES.map(({ name }, index) => `${number(counts[index] ?? 0)} ${name}`).join('\n')}`}</title>
            <rect className="column" x={x} width={1} height={HEIGHT} />
            {SERIES.map(({ name, tone }, index) => {
              const top = HEIGHT - sum(heights.slice(0, index + 1), Number);
              return <rect key={name} className={tone} x={x + 0.1} width={0.8} y={top} height={heights[index]} />;
            })}
          </g>
        );
      })}
    </svg>
  );
}

export function ActivityChart({ activity, type }: ChartProps) {
  const buckets = bucketsOf({ activity, type });
  const peak = Math.max(...buckets.map(({ total }) => total));

  return (
    <figure className="chart">
      <figcaption>
        {SERIES.map(({ name, tone }, index) => (
          <span key={name} className={`key ${tone}`}>
            <b>{number(sum(buckets, ({ counts }) => counts[index] ?? 0))}</b> {name}
          </span>
        )).toReversed()}
        <span className="grow" />
        <span className="muted">
          {peak === 0 ? 'No messages in this time' : `Peak: ${compact(peak / activity.bucketMinutes)} a minute`}
        </span>
      </figcaption>
      <ActivityBars activity={activity} type={type} />
      <div className="axis">
        {buckets
          .filter((_, index) => index % 15 === 0)
          .map(({ time }) => (
            <span key={time}>{clock(time)}</span>
          ))}
        <span>now</span>
      </div>
    </figure>
  );
}

export function PeriodSelect({ hours, onChange }: { hours: number; onChange: (hours: number) => void }) {
  return (
    <select aria-label="Period" value={hours} onChange={({ target }) => onChange(Number(target.value))}>
      <option value={1}>Last hour</option>
      <option value={6}>Last 6 hours</option>
      <option value={24}>Last 24 hours</option>
    </select>
  );
}

function bucketsOf({ activity, type }: ChartProps) {
  const own = activity.points.filter((point) => type === undefined || point.type === type);

  return Array.from({ length: activity.buckets }, (_, bucket) => {
    const points = own.filter((point) => point.bucket === bucket);
    const counts = SERIES.map(({ name }) => sum(points, (point) => point[name]));
    const time = Date.parse(activity.from) + bucket * activity.bucketMinutes * 60_000;
    return { time, counts, total: sum(counts, Number) };
  });
}

function clock(time: number): string {
  return new Date(time).toLocaleTimeString([], { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}
