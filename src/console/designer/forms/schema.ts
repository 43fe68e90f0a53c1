import type { JsonSchema, Path } from '../../../designer/protocol.js';
import { schemasAt } from '../../../designer/schema-paths.js';

export function takes({ type }: JsonSchema, wanted: string): boolean {
  return [type].flat().includes(wanted);
}

/** `Only if` for `onlyIf`. */
export function titleOf(key: string): string {
  if (['sql', 'http', 'csv', 'url'].includes(key)) return key.toUpperCase();
  return key.charAt(0).toUpperCase() + key.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

export function descriptionOf(root: JsonSchema, at: Path): string | undefined {
  const key = String(at.at(-1));
  return schemasAt(root, at.slice(0, -1)).find(({ properties }) => properties?.[key])?.properties?.[key]?.description;
}

/** What a new element or entry starts as. A mapping gets the keys that it needs. */
export function emptyValueOf(root: JsonSchema, at: Path): unknown {
  const [form = {}] = schemasAt(root, at);
  if (takes(form, 'array')) return [];
  if (!takes(form, 'object')) return form.enum?.[0] ?? '';
  return Object.fromEntries((form.required ?? []).map((key) => [key, emptyValueOf(root, [...at, key])]));
}
