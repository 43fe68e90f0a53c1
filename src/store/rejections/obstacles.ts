import type { MessageType } from '../../definition/message-type.js';
import type { LoadStatus } from '../loads/load-record.js';

/** Why a rejected row is not recycled. */
export const OBSTACLES = {
  refused:
    'Its load was refused as a whole, so the good rows were not kept. Mend the source, and run the load again with its --id.',
  stepGone: 'Its load began at a step that the type no longer has.',
  withWorkers: 'Its message is retrying or being replayed, and a worker will run it.',
  unreadable: 'Its message can no longer be read as its type now stands.',
  changed: 'It changed just then. Recycle it again.',
  noType: 'It is a finding of a static check, or its type is not defined.',
} as const;

export interface LoadOfRow {
  readonly status: LoadStatus;
  readonly source: string;
  readonly firstStep: string | null;
}

/** An expression that gives the `LoadOfRow` of the job with this type and key, or null for a message. */
export function loadOf(schema: string, type: string, key: string): string {
  return `(select json_build_object('status', status, 'source', source, 'firstStep', first_step)
    from ${schema}.load_records load where load.type = ${type} and load.key = ${key})`;
}

/** A refused load keeps only its bad rows, and those must not load without the good ones. */
export function obstacleOfLoad({ steps }: MessageType, load: LoadOfRow | null): string | undefined {
  if (load?.status === 'refused') return OBSTACLES.refused;
  if (load?.firstStep && !steps.some(({ name }) => name === load.firstStep)) return OBSTACLES.stepGone;
  return undefined;
}
