import { NotFound } from '../errors/usage-error.js';
import { nearest } from '../values/nearest.js';
import type { Config } from './config.js';
import type { MessageType } from './message-type.js';

export function typeNamed(config: Config, name: string): MessageType {
  const type = config.types.find((candidate) => candidate.name === name);
  if (type) return type;

  const names = config.types.map((candidate) => candidate.name);
  const guess = nearest(name, names);
  const hint = guess ? `Did you mean "${guess}"?` : `The types are: ${names.join(', ') || 'none'}.`;
  throw new NotFound(`Unknown type "${name}". ${hint}`);
}
