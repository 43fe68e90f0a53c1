import { writeFileSync } from 'node:fs';
import { reference } from './reference.js';

writeFileSync(new URL('../docs/reference/keys.md', import.meta.url), reference());
