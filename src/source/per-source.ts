import type { SourceDefinition } from '../definition/source-definition.js';

/** Has `compile` run once for each source. */
export function perSource<T>(compile: (source: SourceDefinition) => T): (source: SourceDefinition) => T {
  const compiled = new WeakMap<SourceDefinition, T>();

  return (source) => {
    if (!compiled.has(source)) compiled.set(source, compile(source));
    return compiled.get(source) as T;
  };
}
