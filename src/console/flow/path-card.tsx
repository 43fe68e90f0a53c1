import type { ReactNode } from 'react';
import { useRead } from '../api/hooks.js';
import { Card } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { FlowDiagram } from './flow-diagram.js';
import type { Path } from './marks.js';

interface PathCardProps {
  readonly type: string;
  readonly path: Path | undefined;
  readonly actions?: ReactNode;
}

/** A type's diagram, with the way that one row took. */
export function PathCard({ type, path, actions }: PathCardProps) {
  const description = useRead('describeType', { type }, () => false);

  return (
    <Card title={path ? 'Path' : 'Flow'} actions={actions}>
      {path?.steps.length === 0 && !path.failedAt && <p className="notice">It did not reach any step.</p>}
      <Loaded query={description}>{({ steps }) => <FlowDiagram steps={steps} path={path} />}</Loaded>
    </Card>
  );
}
