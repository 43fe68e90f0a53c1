import type { Config } from '../definition/config.js';
import type { MessageType } from '../definition/message-type.js';
import type { Database } from '../postgres/database.js';
import type { Transport } from '../transports/transport.js';
import { nearest } from '../values/nearest.js';
import { NotFound } from './usage-error.js';

/** Who asks for an operation over HTTP. */
export interface Caller {
  /** For the audit log. */
  readonly name: string;
  readonly isReadOnly: boolean;
}

/** What operations act on. Each asks only for the parts that it needs, so the others may be down or not set up. */
export interface Installation {
  config(): Promise<Config>;
  database(): Promise<Database>;
  transport(): Promise<Transport>;
  /** With none, it is the user who runs this process. */
  readonly caller?: Caller;
}

export function typeNamed(config: Config, name: string): MessageType {
  const type = config.types.find((candidate) => candidate.name === name);
  if (type) return type;

  const names = config.types.map((candidate) => candidate.name);
  const guess = nearest(name, names);
  const hint = guess ? `Did you mean "${guess}"?` : `The types are: ${names.join(', ') || 'none'}.`;
  throw new NotFound(`Unknown type "${name}". ${hint}`);
}
