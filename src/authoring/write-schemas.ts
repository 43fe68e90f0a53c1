import { mkdirSync, writeFileSync } from 'node:fs';
import { jsonSchemaOf, SCHEMA_KINDS } from '../definition/json-schema.js';

// The last step of the build. Editors read these files from the installed package.
const folder = new URL('../schemas/', import.meta.url);
mkdirSync(folder, { recursive: true });

for (const kind of SCHEMA_KINDS) {
  writeFileSync(new URL(`${kind}.json`, folder), `${JSON.stringify(jsonSchemaOf(kind), null, 2)}\n`);
}
