import type { JsonSchema, Path, Role } from './protocol.js';

const flattened = new WeakMap<JsonSchema, readonly JsonSchema[]>();

/** The forms that a value may take, with references followed and unions written out. */
export function alternativesOf(schema: JsonSchema, root: JsonSchema): readonly JsonSchema[] {
  let found = flattened.get(schema);
  if (!found) {
    const referred = schema.$ref === undefined ? undefined : root.definitions?.[schema.$ref.split('/').at(-1) ?? ''];
    const inner = referred ? [referred] : (schema.anyOf ?? schema.allOf);
    found = inner?.flatMap((each) => alternativesOf(each, root)) ?? [schema];
    flattened.set(schema, found);
  }
  return found;
}

/** The forms of what stands under `key` in a value that has one of these forms. */
export function schemasUnder(parents: readonly JsonSchema[], key: Path[number], root: JsonSchema): JsonSchema[] {
  return parents.flatMap(({ items, properties = {}, additionalProperties }) => {
    const child =
      typeof key === 'number' ? items : Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    return typeof child === 'object' ? alternativesOf(child, root) : [];
  });
}

export function schemasAt(root: JsonSchema, path: Path): readonly JsonSchema[] {
  return path.reduce((parents, key) => schemasUnder(parents, key, root), alternativesOf(root, root));
}

export function roleAt(root: JsonSchema, path: Path): Role | undefined {
  return schemasAt(root, path).find(({ role }) => role)?.role;
}

/** Every text in some data that has a role, in order. */
export function textsWithRoles(data: unknown, root: JsonSchema): { at: Path; text: string; role: Role }[] {
  const found: { at: Path; text: string; role: Role }[] = [];

  function visit(value: unknown, at: Path, schemas: readonly JsonSchema[]): void {
    if (typeof value === 'string') {
      const role = schemas.find((schema) => schema.role)?.role;
      if (role) found.push({ at, text: value, role });
    } else if (typeof value === 'object' && value !== null && schemas.length > 0) {
      const entries = Array.isArray(value) ? value.entries() : Object.entries(value);
      for (const [key, child] of entries) visit(child, [...at, key], schemasUnder(schemas, key, root));
    }
  }

  visit(data, [], alternativesOf(root, root));
  return found;
}
