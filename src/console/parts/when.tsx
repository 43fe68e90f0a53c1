import { useEffect, useState } from 'react';
import { duration } from './format.js';

const TICK_MS = 5000;

/** How long ago, or how soon. The tooltip has the time itself, both local and in UTC. */
export function When({ at }: { at: string }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), TICK_MS);
    return () => clearInterval(timer);
  }, []);

  const date = new Date(at);
  const ageMs = Date.now() - date.getTime();
  const relative = ageMs < 0 ? `in ${duration(-ageMs)}` : `${duration(ageMs)} ago`;

  return (
    <time dateTime={at} title={`${date.toLocaleString()}\n${date.toISOString()}`}>
      {Math.abs(ageMs) < TICK_MS ? 'just now' : relative}
    </time>
  );
}
