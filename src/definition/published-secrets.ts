import type { Config } from './config.js';
import type { MessageType } from './message-type.js';
import type { Named, PublishStep } from './step.js';

export function publishStepsOf({ types, workflows }: Pick<Config, 'types' | 'workflows'>): PublishStep[] {
  const steps = [
    ...types.flatMap(({ allSteps }) => allSteps),
    ...workflows.flatMap(({ tasks }) => tasks.flatMap(({ work }) => ('step' in work ? work.step : []))),
  ];
  return steps.filter((step) => step.kind === 'publish');
}

/** What is sensitive where it is published stays so for the type that gets it, whatever that type declares. */
export function withPublishedSecrets(type: MessageType, publishers: readonly PublishStep[]): MessageType {
  const body = sensitiveNames(publishers.flatMap((step) => step.body));
  const headers = sensitiveNames(publishers.flatMap((step) => step.headers)).map((name) => name.toLowerCase());
  const path = publishers.some((step) => step.path?.reads.sensitive);

  if (body.length === 0 && headers.length === 0 && !path) return type;
  return { ...type, source: { ...type.source, publishedSecrets: { body, headers, path } } };
}

function sensitiveNames(values: readonly Named[]): string[] {
  return values.filter(({ formula }) => formula.reads.sensitive).map(({ name }) => name);
}
