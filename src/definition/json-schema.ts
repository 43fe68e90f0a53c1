import { z } from 'zod';
import { staticCheckSchema } from './schema/checks-schema.js';
import { settingsSchema } from './schema/settings-schema.js';
import { sharedStepsSchema } from './schema/shared-steps-schema.js';
import { testFileSchema } from './schema/test-schema.js';
import { typeSchema } from './schema/type-schema.js';
import { workflowSchema } from './schema/workflow-schema.js';

const SCHEMAS = {
  type: typeSchema,
  steps: sharedStepsSchema,
  check: staticCheckSchema,
  workflow: workflowSchema,
  settings: settingsSchema,
  test: testFileSchema,
};

export type SchemaKind = keyof typeof SCHEMAS;
export const SCHEMA_KINDS = Object.keys(SCHEMAS) as SchemaKind[];

/** For editors: the keys and values of a kind of file, with their descriptions. */
export function jsonSchemaOf(kind: SchemaKind): Record<string, unknown> {
  return z.toJSONSchema(SCHEMAS[kind], { io: 'input', target: 'draft-7' });
}
