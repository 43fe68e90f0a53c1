import type { Config } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import { allStepsOf, type Step } from '../../definition/step.js';

/** In a test, the tables of a Postgres connection are those of the schema that has its name. */
export function withStandInDatabases(config: Config): Config {
  const types = config.types.map((type): MessageType => {
    const steps = type.steps.map(localStep);
    return { ...type, steps, allSteps: allStepsOf(steps), sqlSource: localSource(type.sqlSource) };
  });
  return { ...config, types };
}

function localStep(step: Step): Step {
  if ('steps' in step) return { ...step, steps: step.steps.map(localStep) };
  if (step.kind !== 'remoteSeek') return step;

  const { connection, ...seek } = step;
  return { ...seek, kind: 'seek', table: { ...seek.table, schema: connection.name } };
}

function localSource(source: MessageType['sqlSource']): MessageType['sqlSource'] {
  if (!source?.connection) return source;

  const schema = source.connection.name;
  const local = { ...source, connection: undefined, standIn: schema };
  return local.kind === 'table' ? { ...local, table: { ...local.table, schema } } : local;
}
