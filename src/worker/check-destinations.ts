import type { Config } from '../definition/config.js';
import { DefinitionError } from '../definition/definition-error.js';
import { publishStepsOf } from '../definition/published-secrets.js';
import type { Transport } from '../transports/transport.js';

/** Throws for a publish to an exchange on a broker that has none. Its message would commit, and could never leave. */
export function checkDestinations(config: Config, kind: Transport['kind']): void {
  if (kind === 'rabbitmq') return;

  const broker = kind === 'bullmq' ? 'BullMQ' : 'the embedded queue';
  const problems = publishStepsOf(config).flatMap((step) => {
    if (!('exchange' in step.destination)) return [];

    const message = `"${step.name}" publishes to the exchange "${step.destination.exchange}", but ${broker} has no exchanges. Name a "queue", or use RabbitMQ.`;
    return [{ location: step.location, message }];
  });

  if (problems.length > 0) throw new DefinitionError(problems);
}
