import { lazy, Suspense } from 'react';
import { Problem } from '../parts/states.js';
import type { CanvasProps } from './canvas.js';

// The libraries weigh as much as the rest of the console, and most pages draw nothing.
const Canvas = lazy(() => import('./canvas.js').catch(() => ({ default: Unavailable })));

/** Lays a graph out and draws it, with zoom and fit. */
export function Diagram(props: CanvasProps) {
  return (
    <Suspense fallback={<p className="loading">Loading…</p>}>
      <Canvas {...props} />
    </Suspense>
  );
}

function Unavailable(_: CanvasProps) {
  return <Problem error={new Error('The diagram could not be loaded. Reload the page.')} />;
}
