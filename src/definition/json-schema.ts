import { z } from 'zod';
import { settingsSchema } from './schema/settings-schema.js';
import { typeSchema } from './schema/type-schema.js';

const SCHEMAS = { type: typeSchema, settings: settingsSchema };

/** For editors: the keys and values of a kind of file, with their descriptions. */
export function jsonSchemaOf(kind: keyof typeof SCHEMAS): Record<string, unknown> {
  return z.toJSONSchema(SCHEMAS[kind], { io: 'input', target: 'draft-7' });
}
