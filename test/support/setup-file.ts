import { loadSqlParser } from '../../src/definition/sql-text.js';

// Many tests build a type with `parseType`, which is synchronous.
await loadSqlParser();
